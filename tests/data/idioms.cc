// What op repositories write, from TensorFlow 1.13 on. Every release must take all of it.
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/bounds_check.h"
#include "tensorflow/core/lib/core/blocking_counter.h"
#include "tensorflow/core/platform/default/integral_types.h"
#include "tensorflow/core/platform/default/logging.h"
#include "tensorflow/core/platform/errors.h"
#include "tensorflow/core/platform/fingerprint.h"
#include "tensorflow/core/platform/status.h"
#include "tensorflow/core/util/ptr_util.h"
#include "third_party/eigen3/unsupported/Eigen/CXX11/Tensor"

namespace tensorflow {

class Idioms : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* context) override {
    mutex_lock lock(mutex_);
    OP_REQUIRES_OK(context, Count());
    OP_REQUIRES_OK(context, OkStatus());
    const Status absent(error::NOT_FOUND, "absent");
    const std::string& kept = absent.error_message();
    const bool fits = errors::IsNotFound(absent) && !errors::IsOutOfRange(absent) &&
                      absent.message().data() == kept.data() && FastBoundsCheck(0, calls_) &&
                      Status::OK().error_message().empty() && *MakeUnique<int>(2) == 2;
    context->set_output(0, Tensor(fits ? kept : "wrong"));
  }

 private:
  Status Count() EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    calls_ += 1 + unused_;
    return Status::OK();
  }

  mutex mutex_;
  int calls_ GUARDED_BY(mutex_) = 0;
  int unused_ TF_GUARDED_BY(mutex_) = 0;
};

REGISTER_OP("Idioms").Output("text: string");
REGISTER_KERNEL_BUILDER(Name("Idioms").Device(DEVICE_CPU), Idioms);

}  // namespace tensorflow
