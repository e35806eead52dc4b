/* The processor's time stamp counter in nanoseconds, and the time that the thread did not run. */

#include <time.h>
#include <x86intrin.h>

/* A shorter step is not searched for a pause: running another thread in between takes longer. */
#define SHORTEST_PAUSE_NS 15000
/* The two clocks are compared at least this often, so that they cannot drift apart. */
#define COMPARISON_PERIOD_NS 1000000
#define RATE_WINDOW_NS 2000000
#define SPIN_NS 50000

static struct {
    uint64_t origin, ns_per_tick; /* The rate has 32 bits after the point. */
    int64_t compared_at, cpu_then;
    int sees_pauses;
} counter;

static int64_t system_clock(clockid_t which) {
    struct timespec time;
    clock_gettime(which, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline int64_t now(void) {
    return (__int128)(int64_t)(__rdtsc() - counter.origin) * counter.ns_per_tick >> 32;
}

/* Of several tries, the one that was interrupted least. */
static void read_both_clocks(uint64_t *ticks, int64_t *ns) {
    uint64_t narrowest = UINT64_MAX;
    for (int try = 0; try < 20; try++) {
        uint64_t before = __rdtsc();
        int64_t between = system_clock(CLOCK_MONOTONIC_RAW);
        uint64_t width = __rdtsc() - before;
        if (width < narrowest) narrowest = width, *ticks = before + width / 2, *ns = between;
    }
}

/* Some sandboxes count a thread's time in ticks of 10 ms, which would pass for pauses. */
static int cpu_clock_is_fine(void) {
    int good = 0;
    for (int try = 0; try < 9; try++) {
        int64_t cpu = system_clock(CLOCK_THREAD_CPUTIME_ID), start = now();
        while (now() - start < SPIN_NS) continue;
        int64_t spent = system_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        good += SPIN_NS - SHORTEST_PAUSE_NS < spent && spent < SPIN_NS + SHORTEST_PAUSE_NS;
    }
    return good >= 3;
}

static void start_counter(void) {
    uint64_t ticks = 0;
    int64_t start = 0, end = 0;
    read_both_clocks(&counter.origin, &start);
    do read_both_clocks(&ticks, &end);
    while (end - start < RATE_WINDOW_NS);
    counter.ns_per_tick = ((unsigned __int128)(end - start) << 32) / (ticks - counter.origin);
    counter.sees_pauses = cpu_clock_is_fine();
}

/* How long the thread was off the processor between the last call and `time`. This asks the kernel,
 * which takes about as long as a small rule. The kernel likes to preempt the thread as it answers;
 * such a pause falls after `time` and before `compared_at`, and so in no step. */
static int64_t time_paused(int64_t time) {
    if (!counter.sees_pauses) return counter.compared_at = time, 0;
    int64_t cpu = system_clock(CLOCK_THREAD_CPUTIME_ID);
    int64_t paused = (time - counter.compared_at) - (cpu - counter.cpu_then);
    counter.compared_at = now();
    counter.cpu_then = cpu;
    return paused;
}
