#include "common/step.h"
#include "common/unary.h"

static float Apply(float x) { return x + Step(); }

REGISTER_OP("AcmeShift").Input("x: float").Output("y: float");
REGISTER_KERNEL_BUILDER(Name("AcmeShift").Device("CPU"), Unary<Apply>);
