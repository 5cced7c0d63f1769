// Normalise a tile of log densities and add up its statistics, without writing the posteriors.
// A warp takes a frame. Few components come within `nats` of its best, so adding their terms
// costs far less than a second matrix product. Sums are doubles, so their order hardly matters.
//
// densities is (frames, components), terms is (frames, stride), sums is (components, width).
extern "C" __global__ void e_step(
    const float* densities, int frames, int components, float nats,
    const float* terms, int stride, int width, double* sums, float* likelihoods)
{
    const unsigned all = 0xffffffffu;
    const int lane = threadIdx.x % 32;
    const long long t = ((long long)blockIdx.x * BLOCK + threadIdx.x) / 32;
    if (t >= frames) return;
    const float* row = densities + t * components;

    float peak = -3e38f;
    for (int c = lane; c < components; c += 32) peak = fmaxf(peak, row[c]);
    for (int gap = 16; gap; gap /= 2) peak = fmaxf(peak, __shfl_xor_sync(all, peak, gap));
    const float least = peak - nats;

    float mass = 0;
    for (int c = lane; c < components; c += 32)
        if (row[c] >= least) mass += expf(row[c] - peak);
    for (int gap = 16; gap; gap /= 2) mass += __shfl_xor_sync(all, mass, gap);
    if (lane == 0) likelihoods[t] = peak + logf(mass);
    if (width == 0) return;

    for (int first = 0; first < components; first += 32) {
        unsigned kept = __ballot_sync(all, first + lane < components && row[first + lane] >= least);
        for (; kept; kept &= kept - 1) {
            const int c = first + __ffs(kept) - 1;
            const float share = expf(row[c] - peak) / mass;
            for (int d = lane; d < width; d += 32)
                atomicAdd(sums + (long long)c * width + d, (double)(share * terms[t * stride + d]));
        }
    }
}
