/* The hooks. At any moment one step of one rule is running; a hook charges the time since the last
 * switch to that step, and switches to another. The library runs on one thread. */

#include "probe.h"

#include "clock.h"

#include <stdlib.h>
#include <string.h>

typedef Word (*Function)(Word, Word, Word, Word, Word, Word);
typedef Word (*LongFunction)(Word, Word, Word, Word, Word, Word, Word);
#define PARAMETERS Word self, Word b, Word c, Word d, Word e, Word f
#define ORIGINAL(hook) ((Function)originals[hook])(self, b, c, d, e, f)
#define LONG_ORIGINAL(hook) ((LongFunction)originals[hook])(self, b, c, d, e, f, g)

/* Public: the rules' addresses, in ascending order, and the index of each. */
typedef struct {
    int32_t count;
    const Word *addresses;
    const int32_t *indexes;
} Directory;

enum {
    PHASE, RULE, LINK, VALUE, TRANSFORMATION, OPERATOR, EARLY_ACTIONS, LATE_ACTIONS, ACTION, SETVAR,
    LOGGING, FIRST_OPTIONAL, JIT_MATCH = FIRST_OPTIONAL, MATCH, HOOK_COUNT
};

static void *originals[HOOK_COUNT];
static Slot slots[MAX_SLOTS];
static int slot_count, value_is_shared;

static Word kinds[MAX_KINDS];
static const char *kind_names[MAX_KINDS];
static uint8_t recent_kinds[1024];
static int kind_count;

#define RECENT_RULES 4096
static struct { Word address; int32_t index; } recent[RECENT_RULES];
static Directory directory;
static volatile int64_t *heartbeat;
static void (*log_callback)(void *, const void *);

static Ledger *ledger;
static Reading *reading;
static Account *account;
static Word rule_address;
#define CROWD 50
#define STANDS_OUT 3
static Work value, crowd;
static int transformations_done, transformations_due, regex_gave_up;

/* Time goes to a step, and to the request's figure for the rule. `nowhere` takes what is not the
 * library's. */
static int64_t *step_ns, *owner_ns, nowhere, last_switch;
EXPORT int64_t switch_cost_ns, booking_cost_ns;

static __attribute__((noinline)) int64_t less_pauses(int64_t elapsed) {
    /* Shorter steps hold no pause, so any since the last comparison lies in this one. */
    int64_t paused = time_paused(last_switch);
    last_switch = counter.compared_at;
    int holds_pause = elapsed > SHORTEST_PAUSE_NS && paused > SHORTEST_PAUSE_NS / 2;
    return holds_pause ? elapsed - paused : elapsed;
}

static inline int64_t switch_to(int64_t *step) {
    int64_t time = now(), elapsed = time - last_switch - switch_cost_ns;
    last_switch = time;
    if (elapsed > SHORTEST_PAUSE_NS || time - counter.compared_at > COMPARISON_PERIOD_NS)
        elapsed = less_pauses(elapsed);
    if (elapsed < 0) elapsed = 0;
    *step_ns += elapsed;
    *owner_ns += elapsed;
    step_ns = step;
    return elapsed;
}

static int32_t index_of(Word address) {
    __typeof__(*recent) *known = &recent[address * GOLDEN >> 52];
    if (known->address == address) return known->index;
    int32_t low = 0, high = directory.count;
    while (low < high) {
        int32_t middle = (low + high) / 2;
        if (directory.addresses[middle] < address) low = middle + 1;
        else high = middle;
    }
    int is_listed = low < directory.count && directory.addresses[low] == address;
    known->address = address;
    return known->index = is_listed ? directory.indexes[low] : ledger->rule_count;
}

/* A transformation's kind is its class: the object starts with its vtable, which stands after a
 * pointer to the class's type_info, whose second word is its name. */
static int kind_of(Word transformation) {
    Word vtable = *(Word *)transformation;
    uint8_t *guess = &recent_kinds[vtable * GOLDEN >> 54];
    if (kinds[*guess] == vtable) return *guess;
    for (int kind = 0; kind < kind_count; kind++)
        if (kinds[kind] == vtable) return *guess = kind;
    if (kind_count == MAX_KINDS) abort();
    kind_names[kind_count] = ((const char ***)vtable)[-1][1];
    kinds[kind_count] = vtable;
    return kind_count++;
}

static Word on_phase(PARAMETERS) {
    switch_to(&reading->flow_ns);
    Word result = ORIGINAL(PHASE);
    switch_to(&reading->parsing_ns);
    return result;
}

static Word on_rule(PARAMETERS) {
    int32_t index = index_of(self);
    int is_listed = index < ledger->rule_count;
    account = &ledger->accounts[index];
    account->evaluations++;
    rule_address = is_listed ? self : 0;
    heartbeat[1] = is_listed ? index : -1;
    heartbeat[2]++;
    if (is_listed && reading->entered_count < ledger->rule_count)
        reading->entered[reading->entered_count++] = index;
    switch_to(&account->targets.ns);
    owner_ns = &account->request_ns;
    Word result = ORIGINAL(RULE);
    switch_to(&reading->flow_ns);
    owner_ns = &nowhere;
    heartbeat[1] = -1;
    return result;
}

static Word on_link(PARAMETERS) {
    account->targets.calls++;
    transformations_done = 0;
    crowd = (Work){0, 0, 0};
    return ORIGINAL(LINK);
}

static Word on_value(PARAMETERS) {
    account->targets.size++;
    transformations_due = transformations_done;
    transformations_done = 0;
    value = (Work){1, ((const String *)c)->size, 0};
    return ORIGINAL(VALUE);
}

static Word on_transformation(PARAMETERS, Word g) {
    Work *work = &account->details->transformations[kind_of(b)];
    work->calls++;
    work->size += (value_is_shared ? *(const String **)c : (const String *)c)->size;
    int follows_another = step_ns != &account->targets.ns;
    int64_t elapsed = switch_to(&work->ns);
    if (follows_another) value.ns += elapsed;
    Word result = LONG_ORIGINAL(TRANSFORMATION);
    /* Every value of a link gets the same transformations. Where the last value shows that another
     * follows at once, its switch will do for both. */
    if (++transformations_done >= transformations_due) value.ns += switch_to(&account->targets.ns);
    return result;
}

static void note_limit(const String *variable) {
    if (!rule_address || reading->limit_count == MAX_LIMITS) return;
    reading->limit_rules[reading->limit_count] = account - ledger->accounts;
    copy_name(&reading->limit_variables[reading->limit_count++], variable);
}

/* In a crowd of values, one that does not stand out is not worth the search for its name. */
static void book_value(const String *variable) {
    add(&crowd, value);
    if (crowd.calls > CROWD && value.ns * crowd.calls < STANDS_OUT * crowd.ns)
        add(&account->details->other_variables, value);
    else if (book_variable(ledger, account->details, variable, value)) last_switch = now();
    else last_switch += booking_cost_ns;
}

static Word on_operator(PARAMETERS) {
    const String *variable = (const String *)c;
    account->operator.calls++;
    account->operator.size += ((const String *)d)->size;
    regex_gave_up = 0;
    switch_to(&account->operator.ns);
    Word result = ORIGINAL(OPERATOR);
    int matched = (uint8_t)result;
    value.ns += switch_to(matched ? &account->actions.ns : &account->targets.ns);
    if (regex_gave_up) note_limit(variable);
    book_value(variable);
    value = (Work){0, 0, 0};
    return result;
}

static Word on_early_actions(PARAMETERS) {
    if (step_ns != &account->actions.ns) switch_to(&account->actions.ns);
    return ORIGINAL(EARLY_ACTIONS);
}

static Word on_late_actions(PARAMETERS) {
    if (self == rule_address && reading->matched_count < ledger->rule_count) {
        reading->matched[reading->matched_count++] = account - ledger->accounts;
        account->matches++;
    }
    if (step_ns != &account->actions.ns) switch_to(&account->actions.ns);
    return ORIGINAL(LATE_ACTIONS);
}

static Word on_action(PARAMETERS) {
    account->actions.calls++;
    return ORIGINAL(ACTION);
}

static Word on_setvar(PARAMETERS) {
    account->actions.calls++;
    return ORIGINAL(SETVAR);
}

/* Every run of actions ends with this function, whether or not it logs. */
static Word on_logging(PARAMETERS) {
    Word result = ORIGINAL(LOGGING);
    switch_to(&account->targets.ns);
    return result;
}

static Word after_match(Word result) {
    enum { MATCH_LIMIT = -47, DEPTH_LIMIT = -53, HEAP_LIMIT = -63 };
    int code = (int)result;
    regex_gave_up |= code == MATCH_LIMIT || code == DEPTH_LIMIT || code == HEAP_LIMIT;
    return result;
}

static Word on_jit_match(PARAMETERS, Word g) { return after_match(LONG_ORIGINAL(JIT_MATCH)); }
static Word on_match(PARAMETERS, Word g) { return after_match(LONG_ORIGINAL(MATCH)); }

#define WITH_ACTIONS "11modsecurity15RuleWithActions"
#define EVALUATE "_ZN" WITH_ACTIONS "8evaluateEPNS_11TransactionE"

static const Hook hooks[HOOK_COUNT] = {
    [PHASE] = {on_phase, {"_ZN11modsecurity8RulesSet8evaluateE"}},
    [RULE] = {on_rule, {EVALUATE "$"}},
    [LINK] = {on_link, {EVALUATE "St10shared_ptr", EVALUATE "RNS_11RuleMessage"}},
    [VALUE] = {on_value, {"_ZN" WITH_ACTIONS "22executeTransformationsE"}},
    [TRANSFORMATION] = {on_transformation, {"_ZNK" WITH_ACTIONS "21executeTransformationE"}},
    /* The name goes on to its strings, whose layout the hooks rely on. */
    [OPERATOR] = {on_operator, {"_ZN11modsecurity16RuleWithOperator17executeOperatorAt"
                                "EPNS_11TransactionERKNSt7__cxx1112basic_string"}},
    [EARLY_ACTIONS] = {on_early_actions,
                       {"_ZN" WITH_ACTIONS "44executeActionsIndependentOfChainedRuleResultE"}},
    [LATE_ACTIONS] = {on_late_actions, {"_ZN" WITH_ACTIONS "28executeActionsAfterFullMatchE"}},
    [ACTION] = {on_action, {"_ZN" WITH_ACTIONS "13executeActionE"}},
    [SETVAR] = {on_setvar, {"_ZN11modsecurity7actions6SetVar8evaluateE"}},
    [LOGGING] = {on_logging, {"_ZN" WITH_ACTIONS "14performLoggingE",
                              "_ZNK" WITH_ACTIONS "14performLoggingE"}},
    [JIT_MATCH] = {on_jit_match, {"pcre2_jit_match_8$"}},
    [MATCH] = {on_match, {"pcre2_match_8$"}},
};

/* Returns the name of a function that the library does not call through a slot, or NULL. */
EXPORT const char *probe_find(void *library) {
    static void *searched;
    if (library == searched) return NULL;
    if (!counter.ns_per_tick) start_counter();
    searched = NULL;
    slot_count = find_slots(library, hooks, HOOK_COUNT, slots);
    memset(originals, 0, sizeof originals);
    for (Slot *slot = slots; slot < slots + slot_count; slot++) {
        originals[slot->hook] = slot->original;
        if (slot->hook == TRANSFORMATION)
            value_is_shared = strstr(slot->symbol, "14TransformationEPSt10shared_ptr") != NULL;
    }
    for (int hook = 0; hook < FIRST_OPTIONAL; hook++)
        if (!originals[hook]) return slot_count = 0, hooks[hook].names[0];
    searched = library;
    return NULL;
}

EXPORT int probe_sees_pauses(void) { return counter.sees_pauses; }
EXPORT const char *probe_kind_name(int kind) { return kind_names[kind]; }

EXPORT void probe_detach(void) {
    for (Slot *slot = slots; slot < slots + slot_count; slot++) write_slot(slot, slot->original);
}

/* Returns 0 if the slots cannot be written. */
EXPORT int probe_attach(const Directory *rules, int64_t *cells, void *callback) {
    directory = *rules, heartbeat = cells, log_callback = callback;
    memset(recent, 0, sizeof recent);
    for (Slot *slot = slots; slot < slots + slot_count; slot++)
        if (!write_slot(slot, hooks[slot->hook].function)) return probe_detach(), 0;
    return 1;
}

EXPORT void probe_begin(Ledger *book, Reading *result) {
    ledger = book, reading = result;
    account = &ledger->accounts[ledger->rule_count];
    reading->parsing_ns = reading->flow_ns = 0;
    reading->entered_count = reading->matched_count = reading->limit_count = 0;
    step_ns = owner_ns = &nowhere;
}

/* Every call into the library goes through here, so that the caller's time stays out. */
EXPORT Word probe_call(Function function, Word a, Word b, Word c, Word d, Word e) {
    switch_to(&reading->parsing_ns);
    Word result = function(a, b, c, d, e, 0);
    switch_to(&nowhere);
    return result;
}

/* The library's log callback. What the caller does with a line is not the rule's cost. */
EXPORT void probe_log(void *data, const void *line) {
    int64_t *step = step_ns, *owner = owner_ns;
    switch_to(&nowhere);
    owner_ns = &nowhere;
    log_callback(data, line);
    switch_to(step);
    owner_ns = owner;
}

EXPORT void probe_end(void) {
    reading->total_ns = reading->parsing_ns + reading->flow_ns;
    for (int32_t i = 0; i < reading->entered_count; i++) {
        Account *each = &ledger->accounts[reading->entered[i]];
        reading->total_ns += reading->rule_ns[i] = each->request_ns;
        each->squares += (double)each->request_ns * each->request_ns;
        each->request_ns = 0;
    }
}

#include "calibration.h"
