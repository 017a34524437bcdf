from pathlib import Path

import tensorflow as tf

shift = tf.load_op_library(str(Path(__file__).with_name("_shift.so"))).acme_shift
NOTE = Path(__file__).with_name("note.txt").read_text().strip()
