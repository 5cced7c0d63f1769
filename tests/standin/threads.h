// Enough of CUDA to run our kernels on a CPU. Each lane of a warp is a coroutine, which pauses
// wherever lanes exchange values. They switch by _longjmp, since swapcontext calls the system.
#undef _FORTIFY_SOURCE
#include <cmath>
#include <csetjmp>
#include <cstdlib>
#include <ucontext.h>

#define __global__
static struct { unsigned x; } blockIdx, threadIdx;
static jmp_buf scheduler, lanes[32];
static float offered[2][32];
static unsigned exchanges[32];
static bool finished[32];
static void (*body)();

static void pause_lane()
{
    if (!_setjmp(lanes[threadIdx.x % 32])) _longjmp(scheduler, 1);
}

static const float* exchange(float value)
{
    const int lane = threadIdx.x % 32;
    float* slots = offered[exchanges[lane]++ % 2];
    slots[lane] = value;
    pause_lane();
    return slots;
}

static float __shfl_xor_sync(unsigned, float value, int gap)
{
    return exchange(value)[(threadIdx.x % 32) ^ gap];
}

static unsigned __ballot_sync(unsigned, bool vote)
{
    const float* votes = exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++) bits |= unsigned(votes[lane]) << lane;
    return bits;
}

static int __ffs(int bits) { return __builtin_ffs(bits); }
static void atomicAdd(double* place, double value) { *place += value; }

static void run_lane()
{
    for (;;) {
        pause_lane();
        body();
        finished[threadIdx.x % 32] = true;
    }
}

static void start_lane(int lane)
{
    static char stacks[32][1 << 16];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = stacks[lane], .ss_size = sizeof stacks[lane]};
    makecontext(&context, run_lane, 0);
    threadIdx.x = lane;
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void resume_lane(unsigned thread)
{
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(lanes[thread % 32], 1);
}

// False if some lanes of a warp left while others waited for them, which would hang a GPU.
static bool run_warp(unsigned first)
{
    for (int lane = 0; lane < 32; lane++) finished[lane] = false, exchanges[lane] = 0;
    int done = 0;
    while (!done)
        for (int lane = 0; lane < 32; lane++) {
            resume_lane(first + lane);
            done += finished[lane];
        }
    return done == 32;
}

static bool run_grid(unsigned blocks, unsigned threads, bool in_step)
{
    for (int lane = 0; lane < 32 && in_step; lane++) start_lane(lane);
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (unsigned thread = 0; thread < threads; thread += in_step ? 32 : 1) {
            threadIdx.x = thread;
            if (!in_step) body();
            else if (!run_warp(thread)) return false;
        }
    return true;
}
