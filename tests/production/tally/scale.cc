#include "tally/scale.h"

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

REGISTER_OP("TallyScale")
    .Input("x: float")
    .Attr("settings: string")
    .Output("y: float")
    .SetShapeFn(tensorflow::shape_inference::UnchangedShape)
    .Doc("Multiplies x by the factor in its settings.");

namespace {

class Kernel : public tensorflow::OpKernel {
 public:
  explicit Kernel(tensorflow::OpKernelConstruction* context) : OpKernel(context) {
    ReadFactor(context, &factor_);
  }

  void Compute(tensorflow::OpKernelContext* context) override {
    tensorflow::Tensor* y = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, context->input(0).shape(), &y));
    y->flat<float>() = context->input(0).flat<float>() * factor_;
  }

 private:
  float factor_ = 0;
};

REGISTER_KERNEL_BUILDER(Name("TallyScale").Device(tensorflow::DEVICE_CPU), Kernel);

}  // namespace
