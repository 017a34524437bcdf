import subprocess

import numpy as np
import tensorflow as tf

import tally
from tally import _native, factor_pb2, samples


def triple(x):
    return tally.scale(x, settings=samples.settings(3))


class ScaleTest(tf.test.TestCase):
    def test_eagerly_and_under_xla(self):
        for function in (triple, tf.function(triple, jit_compile=True)):
            self.assertAllEqual(function(tf.constant([1.0, -2.0])), [3.0, -6.0])

    def test_cxx_loads_a_saved_model(self):
        model = tf.Module()
        model.serve = tf.function(triple, input_signature=[tf.TensorSpec([], name="x")])
        tf.saved_model.save(model, self.get_temp_dir(), signatures=model.serve)
        self.assertEqual(subprocess.check_output(["tally/consumer", self.get_temp_dir()]), b"12\n")


def test_every_library_answers():
    report = tally.report(start=100000)
    assert int(report.sum) == 111111 and report.text.numpy().startswith(b"tally.Settings 0.")


def test_the_extension():
    assert _native.size(np.zeros([2, 3])) == 6
    assert factor_pb2.Factor.FromString(_native.factor(2.5)).value == 2.5


if __name__ == "__main__":
    tf.test.main()
