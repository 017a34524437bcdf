#include "common/step.h"

float Step() { return 3; }
