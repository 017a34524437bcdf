#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

REGISTER_OP("ZeroOut")
    .Attr("T: {int32, float}")
    .Input("to_zero: T")
    .Output("zeroed: T")
    .SetShapeFn(tensorflow::shape_inference::UnchangedShape)
    .Doc("Copies a tensor, with every element but the first set to zero.");
