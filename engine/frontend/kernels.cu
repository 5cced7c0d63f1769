// The steps of the front end that have no good form in whole-array operations.
// A recursive filter is cut into segments, as in section 9.5.1. Each segment starts early enough
// to forget that it started at rest, so the result is that of continuous filtering.

// A thread is one filter on `segment` frames. sections is (2, 6, filters); out is (count, filters).
extern "C" __global__ void envelopes(
    const float* samples, long long first_end, int hop, int count, int segment, int warm_up,
    double gain, double emphasis, const double* sections, int filters, double pole, float* out)
{
    const long long id = (long long)blockIdx.x * BLOCK + threadIdx.x;
    const int k = id % filters;
    const long long first = id / filters * segment;
    if (first >= count) return;

    double c[2][6], z[2][2] = {{0, 0}, {0, 0}}, once = 0, twice = 0;
    for (int i = 0; i < 12; i++) c[i / 6][i % 6] = sections[i * filters + k];
    long long n = first_end + first * hop - warm_up;
    if (n < 0) n = 0;
    const double origin = samples[0];
    double before = samples[n > 0 ? n - 1 : 0] - origin;
    for (long long t = first; t < first + segment && t < count; t++) {
        for (; n < first_end + t * hop; n++) {
            const double now = samples[n] - origin;
            double x = gain * (now - emphasis * before);
            before = now;
            for (int s = 0; s < 2; s++) {
                const double y = c[s][0] * x + z[s][0];
                z[s][0] = c[s][1] * x - c[s][4] * y + z[s][1];
                z[s][1] = c[s][2] * x - c[s][5] * y;
                x = y;
            }
            once = pole * once + (1 - pole) * fabs(x);
            twice = pole * twice + (1 - pole) * once;
        }
        out[t * filters + k] = twice;
    }
}

// A thread is one column on `segment` frames. x is (count + 4, columns); out is (count, columns).
// restarts is (count,), and marks where each recording begins.
extern "C" __global__ void rasta(
    const float* x, const int* restarts, int count, int columns, int segment, int warm_up,
    float* out)
{
    const long long id = (long long)blockIdx.x * BLOCK + threadIdx.x;
    const int d = id % columns;
    const long long first = id / columns * segment;
    if (first >= count) return;

    double state = 0;
    for (long long t = first > warm_up ? first - warm_up : 0; t < first + segment && t < count; t++) {
        const float* at = x + t * columns + d;
        if (restarts[t]) state = 0;
        state = 0.98 * state + 0.2 * (at[4 * columns] - at[0]) + 0.1 * (at[3 * columns] - at[columns]);
        if (t >= first) out[t * columns + d] = state;
    }
}

// A thread ranks one value. Neighbouring threads read neighbouring columns. owners gives each
// frame's recording, whose row of layout is its first frame, length, window and first quantile.
extern "C" __global__ void warp(
    const float* features, int count, int columns, const int* owners, const long long* layout,
    const float* quantiles, float* out)
{
    const long long id = (long long)blockIdx.x * BLOCK + threadIdx.x;
    if (id >= (long long)count * columns) return;
    const long long* recording = layout + 4 * owners[id / columns];
    const long long first = recording[0], end = first + recording[1];
    const int window = recording[2];

    long long start = id / columns - window / 2;
    if (start > end - window) start = end - window;
    if (start < first) start = first;
    const float value = features[id];
    const float* neighbour = features + start * columns + id % columns;
    int balance = 0;
    for (int n = 0; n < window; n++, neighbour += columns)
        balance += (*neighbour < value) - (*neighbour > value);
    out[id] = quantiles[recording[3] + window - 1 + balance];
}
