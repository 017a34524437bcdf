#include "common/step.h"
#include "common/unary.h"

static float Apply(float x) { return x * Step(); }

REGISTER_OP("AcmeScale").Input("x: float").Output("y: float");
REGISTER_KERNEL_BUILDER(Name("AcmeScale").Device("CPU"), Unary<Apply>);
