/* What the parts of the probe share. binding.py declares the same public structures. */

#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
/* A product with it spreads a number over the upper bits. */
#define GOLDEN 0x9e3779b97f4a7c15

/* Hooks pass arguments on as machine words, whatever their C++ types are. */
typedef uintptr_t Word;

/* The start of a std::string, in libstdc++'s C++11 ABI. */
typedef struct {
    const char *bytes;
    size_t size;
} String;

/* --- slots.c */

#define MAX_SLOTS 32

/* A function is known by the start of its mangled name, or by all of it and a `$`. Some have a
 * second name, because releases differ in a signature. */
typedef struct {
    void *function;
    const char *names[2];
} Hook;

typedef struct {
    void **address;
    void *original;
    const char *symbol;
    int hook;
    int is_read_only;
} Slot;

int find_slots(void *library, const Hook *hooks, int hook_count, Slot *slots);
int write_slot(const Slot *slot, void *function);

/* --- ledger.c */

#define MAX_KINDS 64 /* of transformation; the library has 36 */
#define BUCKETS 16
#define BUCKET_SIZE 8
#define VARIABLE_SLOTS (BUCKETS * BUCKET_SIZE)
#define MAX_NAME 256
#define MAX_LIMITS 50

typedef struct {
    int64_t calls, size, ns;
} Work;

static inline void add(Work *to, Work work) {
    to->calls += work.calls;
    to->size += work.size;
    to->ns += work.ns;
}

typedef struct {
    uint64_t hash;
    int64_t credit;
    Work work;
} Variable;

typedef struct {
    int32_t size;
    char bytes[MAX_NAME];
} Name;

/* `tags` holds a few bits of each variable's hash, so that a search reads little memory. */
typedef struct {
    uint16_t tags[VARIABLE_SLOTS];
    Work other_variables, transformations[MAX_KINDS];
    Variable variables[VARIABLE_SLOTS];
} Details;

/* What every rule touches is kept apart from the details, to leave the caches to the library. */
typedef struct {
    int64_t request_ns, evaluations, matches;
    double squares;
    Work targets, operator, actions;
    Details *details;
} Account;

/* The account after the last rule's takes the rules that wafsim added, and is never reported. */
typedef struct {
    int32_t rule_count;
    Account *accounts;
    Details *details;
    Name *names;
} Ledger;

/* Public: what one request took. The caller owns the arrays, with a place for each rule. */
typedef struct {
    int64_t total_ns, parsing_ns, flow_ns;
    int32_t entered_count, matched_count, limit_count;
    int32_t *entered, *matched;
    int64_t *rule_ns;
    int32_t limit_rules[MAX_LIMITS];
    Name limit_variables[MAX_LIMITS];
} Reading;

void copy_name(Name *name, const String *from);
int book_variable(Ledger *ledger, Details *details, const String *name, Work work);
