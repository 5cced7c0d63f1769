// Normalise a tile of log densities and use its posteriors, without writing them.
// A warp takes a frame. Few components come within `nats` of its best, so adding their terms
// costs far less than a second matrix product. Sums are doubles, so their order hardly matters.
//
// densities is (frames, components) and terms (frames, stride). owners gives each frame's recording.
// sums, (recordings, components, width), gains each component's share of a frame's terms.
// expected, (frames, columns), gains its share of tables, (recordings, components, columns).
extern "C" __global__ void e_step(
    const float* densities, int frames, int components, float nats, const int* owners,
    const float* terms, int stride, int width, double* sums,
    const float* tables, int columns, float* expected, float* likelihoods)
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
    if (width == 0 && columns == 0) return;

    const long long owners_first_row = (long long)owners[t] * components;
    for (int first = 0; first < components; first += 32) {
        unsigned kept = __ballot_sync(all, first + lane < components && row[first + lane] >= least);
        for (; kept; kept &= kept - 1) {
            const int c = first + __ffs(kept) - 1;
            const long long at = owners_first_row + c;
            const float share = expf(row[c] - peak) / mass;
            for (int d = lane; d < width; d += 32)
                atomicAdd(sums + at * width + d, (double)(share * terms[t * stride + d]));
            for (int d = lane; d < columns; d += 32)
                expected[t * columns + d] += share * tables[at * columns + d];
        }
    }
}

// A thread finds one frame's log likelihood under one model, over the frame's `count` components.
//
// x is (frames, dimensions) and shortlist (frames, count). means and halves are (components, models,
// dimensions), and constants (components, models). Recording r's shift, (components, dimensions),
// begins at r × shift_stride. out is (frames, models).
extern "C" __global__ void shortlisted(
    const float* x, int frames, int dimensions, const int* shortlist, int count, const int* owners,
    const float* shifts, long long shift_stride,
    const float* means, const float* halves, const float* constants, int models, float* out)
{
    const long long id = (long long)blockIdx.x * BLOCK + threadIdx.x;
    const long long t = id / models;
    if (t >= frames) return;

    float peak = -3e38f, mass = 0;
    for (int k = 0; k < count; k++) {
        const long long c = shortlist[t * count + k], at = c * models + id % models;
        const float* shift = shifts + owners[t] * shift_stride + c * dimensions;
        float distance = 0;
        for (int d = 0; d < dimensions; d++) {
            const float gap = x[t * dimensions + d] - shift[d] - means[at * dimensions + d];
            distance += gap * gap * halves[at * dimensions + d];
        }
        const float value = constants[at] - distance, highest = fmaxf(peak, value);
        mass = mass * expf(peak - highest) + expf(value - highest);
        peak = highest;
    }
    out[id] = peak + logf(mass);
}
