#include "tally/scale.h"
#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"
#include "tensorflow/compiler/tf2xla/xla_op_registry.h"

namespace {

class Kernel : public tensorflow::XlaOpKernel {
 public:
  explicit Kernel(tensorflow::OpKernelConstruction* context) : XlaOpKernel(context) {
    ReadFactor(context, &factor_);
  }

  void Compile(tensorflow::XlaOpKernelContext* context) override {
    context->SetOutput(0, context->Input(0) * xla::ConstantR0(context->builder(), factor_));
  }

 private:
  float factor_ = 0;
};

REGISTER_XLA_OP(Name("TallyScale"), Kernel);

}  // namespace
