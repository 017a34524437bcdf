import numpy as np
import tensorflow as tf

from tensorflow_zero_out import zero_out

CASES = [([[1, 2], [3, 4]], [[1, 0], [0, 0]]), (7, 7), ([], []), ([[], []], [[], []])]


class ZeroOutTest(tf.test.TestCase):
    def check(self, evaluate):
        for dtype in (np.int32, np.float32):
            for given, expected in CASES:
                result = evaluate(zero_out(np.array(given, dtype)))
                self.assertEqual(result.dtype, dtype)
                self.assertAllEqual(result, expected)

    def test_eager(self):
        self.check(lambda tensor: tensor.numpy())

    def test_graph(self):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            self.check(session.run)

    def test_shape_is_inferred(self):
        with tf.Graph().as_default():
            result = zero_out(tf.compat.v1.placeholder(tf.int32, [None, 3]))
            self.assertEqual(result.shape.as_list(), [None, 3])


if __name__ == "__main__":
    tf.compat.v1.enable_eager_execution()
    tf.test.main()
