/* Totals for each rule, in bounded memory. A large request makes half a million entries. */

#include "probe.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 << 20)
/* Among names of equal cost, one in so many takes another's place. */
#define CREDIT_PER_NS 8
/* The place that newcomers wear down changes this seldom, so that it stays in the cache. */
#define CALLS_A_TURN 256
/* A variable joins the unnamed ones if they took this many times as long. */
#define NEGLIGIBLE 200

enum { EVALUATIONS, TARGETS, OPERATOR, ACTIONS, TRANSFORMATION, VARIABLE, OTHERS };

/* Public: one line of a ledger. `name` is a kind of transformation, or a variable name's size. The
 * first line holds the evaluations as calls, and the matches as size. */
typedef struct {
    int64_t step, name;
    Work work;
} Line;

EXPORT void ledger_free(Ledger *ledger) {
    free(ledger->accounts);
    free(ledger->details);
    free(ledger->names);
    free(ledger);
}

/* Hundreds of small pages would push the library's out of the processor's table of addresses. */
static void *in_huge_pages(size_t size) {
    size_t whole = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, whole);
    if (memory) madvise(memory, whole, MADV_HUGEPAGE);
    return memory;
}

EXPORT Ledger *ledger_new(int32_t rule_count) {
    Ledger *ledger = malloc(sizeof *ledger);
    if (!ledger) return NULL;
    size_t accounts = rule_count + 1;
    *ledger = (Ledger){rule_count, malloc(accounts * sizeof(Account)),
                       in_huge_pages(accounts * sizeof(Details)),
                       malloc(accounts * VARIABLE_SLOTS * sizeof(Name))};
    if (!ledger->accounts || !ledger->details || !ledger->names) return ledger_free(ledger), NULL;
    /* Written, not just allocated as zeros, so that no rule pays for the page faults. */
    explicit_bzero(ledger->details, accounts * sizeof(Details));
    for (size_t i = 0; i < accounts; i++)
        ledger->accounts[i] = (Account){.details = &ledger->details[i]};
    return ledger;
}

void copy_name(Name *name, const String *from) {
    name->size = from->size < MAX_NAME ? from->size : MAX_NAME;
    memcpy(name->bytes, from->bytes, name->size);
}

/* Names with the same hash count as one. */
static uint64_t hash_of(const String *name) {
    size_t size = name->size < MAX_NAME ? name->size : MAX_NAME;
    uint64_t hash = size * GOLDEN, piece = 0;
    for (size_t at = 0; at + 8 < size; at += 8) {
        memcpy(&piece, name->bytes + at, 8);
        hash = (hash ^ piece) * GOLDEN;
        hash ^= hash >> 29;
    }
    if (size >= 8) memcpy(&piece, name->bytes + size - 8, 8);
    else for (size_t at = 0; at < size; at++) piece = piece << 8 | (uint8_t)name->bytes[at];
    return (hash ^ piece) * GOLDEN;
}

/* Two bits for each place in the bucket that has the tag. */
static unsigned places_with(const uint16_t *bucket, uint16_t tag) {
    __m128i tags = _mm_loadu_si128((const __m128i *)bucket);
    return _mm_movemask_epi8(_mm_cmpeq_epi16(tags, _mm_set1_epi16(tag)));
}

/* Names come from traffic, so a full bucket keeps the costly ones: a newcomer's time wears down the
 * credit of one in there, and takes its place when that runs out. Returns 1 if it stored a name,
 * which is slow. */
int book_variable(Ledger *ledger, Details *details, const String *name, Work work) {
    uint64_t hash = hash_of(name);
    uint16_t tag = hash >> 40 | 1;
    int first = (hash >> 56) % BUCKETS * BUCKET_SIZE;
    for (unsigned found = places_with(&details->tags[first], tag); found; found &= found - 1) {
        Variable *known = &details->variables[first + __builtin_ctz(found) / 2];
        if (known->hash != hash) continue;
        known->credit += CREDIT_PER_NS * work.ns;
        add(&known->work, work);
        return 0;
    }
    unsigned empty = places_with(&details->tags[first], 0);
    int turn = details->other_variables.calls / CALLS_A_TURN % BUCKET_SIZE;
    int place = first + (empty ? __builtin_ctz(empty) / 2 : turn);
    Variable *slot = &details->variables[place];
    if (!empty && (slot->credit -= work.ns) >= 0) return add(&details->other_variables, work), 0;
    add(&details->other_variables, slot->work);
    *slot = (Variable){hash, CREDIT_PER_NS * work.ns, work};
    details->tags[place] = tag;
    copy_name(&ledger->names[(details - ledger->details) * VARIABLE_SLOTS + place], name);
    return 1;
}

EXPORT double ledger_squares(Ledger *ledger, int32_t rule) {
    return ledger->accounts[rule].squares;
}

EXPORT const int32_t most_lines_per_rule = 5 + MAX_KINDS + VARIABLE_SLOTS;

/* Empties one rule's account into `lines`, and the names of its variables into `text`, end to end.
 * Returns the number of lines. */
EXPORT int32_t ledger_take(Ledger *ledger, int32_t rule, Line *lines, char *text) {
    Account *account = &ledger->accounts[rule];
    Details *details = account->details;
    Line *line = lines;
    if (!account->evaluations) return 0;
    *line++ = (Line){EVALUATIONS, 0, {account->evaluations, account->matches, 0}};
    *line++ = (Line){TARGETS, 0, account->targets};
    *line++ = (Line){OPERATOR, 0, account->operator};
    *line++ = (Line){ACTIONS, 0, account->actions};
    for (int kind = 0; kind < MAX_KINDS; kind++)
        if (details->transformations[kind].calls)
            *line++ = (Line){TRANSFORMATION, kind, details->transformations[kind]};
    int64_t negligible_ns = details->other_variables.ns / NEGLIGIBLE;
    for (int slot = 0; slot < VARIABLE_SLOTS; slot++) {
        const Name *name = &ledger->names[(size_t)rule * VARIABLE_SLOTS + slot];
        Work work = details->variables[slot].work;
        if (!details->tags[slot]) continue;
        if (work.ns < negligible_ns) {
            add(&details->other_variables, work);
            continue;
        }
        *line++ = (Line){VARIABLE, name->size, work};
        text = mempcpy(text, name->bytes, name->size);
    }
    if (details->other_variables.calls) *line++ = (Line){OTHERS, 0, details->other_variables};
    memset(details, 0, sizeof *details);
    *account = (Account){.details = details};
    return line - lines;
}
