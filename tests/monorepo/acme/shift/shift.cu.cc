__global__ void Shift(float* x) { *x += 3; }
