#define EIGEN_USE_THREADS

#include "tensorflow_time_two/time_two.h"

namespace tensorflow {
namespace time_two {
namespace {

template <typename T>
void Double(OpKernelContext*, const Eigen::ThreadPoolDevice& device, const Tensor& x, Tensor* y) {
  y->flat<T>().device(device) = x.flat<T>() * static_cast<T>(2);
}

#if GOOGLE_CUDA
template <typename T>
void Double(OpKernelContext* context, const Eigen::GpuDevice& device, const Tensor& x, Tensor* y) {
  const char* failure =
      LaunchOnGpu<T>(device, x.NumElements(), x.flat<T>().data(), y->flat<T>().data());
  OP_REQUIRES(context, failure == nullptr, errors::Internal("Cannot launch TimeTwo: ", failure));
}
#endif

template <typename Device, typename T>
class TimeTwoOp : public OpKernel {
 public:
  explicit TimeTwoOp(OpKernelConstruction* context) : OpKernel(context) {}

  void Compute(OpKernelContext* context) override {
    const Tensor& x = context->input(0);
    Tensor* y = nullptr;
    OP_REQUIRES_OK(context, context->forward_input_or_allocate_output({0}, 0, x.shape(), &y));
    if (x.NumElements() == 0) return;  // A launch of zero blocks is an error.
    Double<T>(context, context->eigen_device<Device>(), x, y);
  }
};

#define REGISTER(DEVICE, Type, T) \
  REGISTER_KERNEL_BUILDER(Name("TimeTwo").Device(DEVICE).TypeConstraint<T>("T"), TimeTwoOp<Type, T>)
REGISTER(DEVICE_CPU, Eigen::ThreadPoolDevice, int32_t);
REGISTER(DEVICE_CPU, Eigen::ThreadPoolDevice, float);
#if GOOGLE_CUDA
REGISTER(DEVICE_GPU, Eigen::GpuDevice, int32_t);
REGISTER(DEVICE_GPU, Eigen::GpuDevice, float);
#endif

}  // namespace
}  // namespace time_two
}  // namespace tensorflow
