/* The end of hooks.c: measures what the hooks cost, by running them around functions that do
 * nothing. */

#define CALLS_A_ROUND CROWD
#define ROUNDS 61

static Word nothing(void) { return 0; }

static int compare(const void *a, const void *b) { return *(int64_t *)a - *(int64_t *)b; }

static int64_t median_call_ns(void *function, const String *text) {
    volatile LongFunction call = function;
    int64_t rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        crowd = value = (Work){0, 0, 0};
        int64_t start = now();
        for (int i = 0; i < CALLS_A_ROUND; i++) call(0, 0, (Word)text, (Word)text, 0, 0, 0);
        rounds[round] = now() - start;
    }
    qsort(rounds, ROUNDS, sizeof *rounds, compare);
    return (rounds[ROUNDS / 2] + CALLS_A_ROUND / 2) / CALLS_A_ROUND;
}

/* Call it between probe_begin and probe_end, on a ledger that is not reported. */
EXPORT void probe_calibrate(void) {
    static const String name = {"REQUEST_COOKIES:name", 20};
    void *phase = originals[PHASE], *operator = originals[OPERATOR];
    originals[PHASE] = originals[OPERATOR] = nothing;
    int64_t bare = median_call_ns(nothing, &name);
    int64_t two_switches = median_call_ns(on_phase, &name) - bare;
    int64_t with_booking = median_call_ns(on_operator, &name) - bare;
    switch_cost_ns = (two_switches + 1) / 2;
    booking_cost_ns = with_booking > 2 * switch_cost_ns ? with_booking - 2 * switch_cost_ns : 0;
    originals[PHASE] = phase, originals[OPERATOR] = operator;
    step_ns = &nowhere;
}
