import numpy as np
import tensorflow as tf

from tensorflow_time_two import time_two

# The GPU takes four elements at once, and the CPU splits the longest between its threads.
SHAPES = [(), (0,), (2, 0), (4,), (2, 3), (1025,), (1_000_003,)]


class TimeTwoTest(tf.test.TestCase):
    def check(self, evaluate):
        for dtype in (np.int32, np.float32):
            for shape in SHAPES:
                given = (np.arange(np.prod(shape)) - 2).astype(dtype).reshape(shape)
                result = evaluate(time_two(given))
                self.assertEqual(result.dtype, dtype)
                self.assertAllEqual(result, given + given)

    def test_eager(self):
        with tf.device("CPU:0"):
            self.check(lambda tensor: tensor.numpy())

    def test_graph(self):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            self.check(session.run)

    def test_shape_is_inferred(self):
        with tf.Graph().as_default():
            result = time_two(tf.compat.v1.placeholder(tf.float32, [None, 3]))
            self.assertEqual(result.shape.as_list(), [None, 3])

    def test_gradient(self):
        x = tf.constant([1.0, -3.0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = time_two(x) * [1.0, 5.0]
        self.assertAllEqual(tape.gradient(y, x), [2.0, 10.0])

    def test_gpu(self):
        if not tf.config.experimental.list_physical_devices("GPU"):
            self.skipTest("no GPU here: the CUDA kernel was NOT run")
        tf.config.set_soft_device_placement(False)
        with tf.device("GPU:0"):
            self.check(lambda tensor: tensor.numpy())
            try:
                huge = time_two(tf.ones([2**31 + 5]))
            except tf.errors.ResourceExhaustedError:
                self.skipTest("the GPU is too small: more than 2^31 elements were NOT run")
            self.assertAllEqual(huge[-3:], [2.0, 2.0, 2.0])


if __name__ == "__main__":
    tf.compat.v1.enable_eager_execution()
    tf.test.main()
