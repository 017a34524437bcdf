"""The loader, which ships in users' wheels and picks the libraries for the installed TensorFlow.

In a wheel, each file has `_tfop_` before its name. The files run without tfop, on any Python
from 3.7 on, so they import only the standard library and TensorFlow.
"""
