#include "tensorflow/core/framework/op_kernel.h"

namespace tensorflow {
namespace {

template <typename T>
class ZeroOutOp : public OpKernel {
 public:
  explicit ZeroOutOp(OpKernelConstruction* context) : OpKernel(context) {}

  void Compute(OpKernelContext* context) override {
    const Tensor& input = context->input(0);
    Tensor* output = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, input.shape(), &output));
    if (input.NumElements() == 0) return;

    auto zeroed = output->flat<T>();
    zeroed.setZero();
    zeroed(0) = input.flat<T>()(0);
  }
};

#define REGISTER_CPU(T) \
  REGISTER_KERNEL_BUILDER(Name("ZeroOut").Device(DEVICE_CPU).TypeConstraint<T>("T"), ZeroOutOp<T>)
REGISTER_CPU(int32_t);
REGISTER_CPU(float);

}  // namespace
}  // namespace tensorflow
