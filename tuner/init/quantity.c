#include "tuner/init/quantity.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WEIGHT = 400, MAX_OBJECTS = 1 << 18 };

typedef struct term_list {
    monomial items[QUANTITY_MAX_TERMS];
    size_t count;
    bool overflows;
} term_list;

void algebra_free(algebra *store)
{
    keyset_free(&store->known);
    free(store->objects.items);
}

symbol *symbol_add(algebra *store, const char *name, symbol_origin origin)
{
    symbol *added = ARENA_NEW(store->memory, symbol, 1);
    const char *kept = arena_string(store->memory, name);
    if (!added || !kept) {
        store->failed = true;
        store->spare = (symbol){.name = "", .origin = origin};
        return &store->spare;
    }
    *added = (symbol){.name = kept, .origin = origin, .number = 1};
    *(store->last ? &store->last->next : &store->symbols) = added;
    return store->last = added;
}

void symbol_add_value(symbol *name, int64_t number)
{
    size_t at = 0;
    while (at < name->count && name->values[at] < number)
        at++;
    if (name->count == SYMBOL_MAX_VALUES || (at < name->count && name->values[at] == number))
        return;
    memmove(&name->values[at + 1], &name->values[at], (name->count++ - at) * sizeof number);
    name->values[at] = number;
}

/* The object with that key, or a zeroed one of `bytes` that the caller fills in. */
static void *intern(algebra *store, hash key, size_t bytes, bool *is_new)
{
    uint32_t number = keyset_find(&store->known, &key);
    if (!(*is_new = number == KEYSET_ABSENT))
        return (void *)store->objects.items[number];
    if (store->objects.count == MAX_OBJECTS || store->failed)
        return NULL;
    void *object = arena_array(store->memory, 1, bytes);
    store->failed = !object || ARRAY_PUSH(&store->objects, object) || keyset_add(&store->known, &key, NULL);
    return store->failed ? NULL : object;
}

bool atom_varies(const atom *item)
{
    bool varies = item->symbol && symbol_varies(item->symbol);
    for (size_t i = 0; i < COUNT_OF(item->operands); i++)
        varies = varies || (item->operands[i] && item->operands[i]->varies);
    return varies;
}

/* Higher degrees come first, so that the constant is last. */
static int compare_terms(const monomial *a, const monomial *b)
{
    for (size_t i = 0; a->degree == b->degree && i < a->degree; i++)
        if (a->atoms[i] != b->atoms[i])
            return THREE_WAY(a->atoms[i]->order, b->atoms[i]->order);
    return THREE_WAY(b->degree, a->degree);
}

static void add_term(term_list *list, monomial item)
{
    size_t at = 0;
    while (at < list->count && compare_terms(&list->items[at], &item) < 0)
        at++;
    monomial *place = &list->items[at];
    if (at < list->count && compare_terms(place, &item) == 0) {
        list->overflows |= __builtin_add_overflow(place->factor, item.factor, &place->factor);
        if (!place->factor)
            memmove(place, place + 1, (--list->count - at) * sizeof item);
    } else if (item.factor && !(list->overflows |= list->count == QUANTITY_MAX_TERMS)) {
        memmove(place + 1, place, (list->count++ - at) * sizeof item);
        *place = item;
    }
}

static const quantity *keep_terms(algebra *store, const term_list *list)
{
    hash key = hash_of_string("sum");
    size_t weight = 1;
    bool varies = false, overflows = list->overflows, is_new = false;
    for (const monomial *at = list->items; at < list->items + list->count; at++) {
        overflows |= at->factor == INT64_MIN;
        hash_integer(&key, at->factor);
        hash_integer(&key, (int64_t)at->degree);
        for (size_t i = 0; i < at->degree; i++) {
            hash_integer(&key, (int64_t)at->atoms[i]->order);
            varies = varies || atom_varies(at->atoms[i]);
            weight++;
            for (size_t k = 0; k < 3 && at->atoms[i]->operands[k]; k++)
                weight += at->atoms[i]->operands[k]->weight;
        }
    }
    if (overflows || weight > MAX_WEIGHT)
        return NULL;
    quantity *sum = intern(store, key, sizeof *sum + list->count * sizeof(monomial), &is_new);
    if (sum && is_new) {
        *sum = (quantity){.count = list->count, .weight = weight, .varies = varies};
        memcpy(sum->terms, list->items, list->count * sizeof(monomial));
    }
    return sum;
}

const quantity *quantity_of_term(algebra *store, const monomial *item)
{
    term_list list = {.count = 0};
    add_term(&list, *item);
    return keep_terms(store, &list);
}

const quantity *quantity_number(algebra *store, int64_t number)
{
    return quantity_of_term(store, &(monomial){.factor = number});
}

const quantity *quantity_of_atom(algebra *store, const atom *item)
{
    return item ? quantity_of_term(store, &(monomial){1, 1, {item}}) : NULL;
}

static const quantity *make_atom(algebra *store, atom wanted)
{
    const void *parts[] = {wanted.symbol, wanted.operands[0], wanted.operands[1], wanted.operands[2]};
    hash key = hash_of_bytes((const void *)parts, sizeof parts);
    bool is_new = false;
    hash_integer(&key, wanted.op);
    wanted.order = store->objects.count;
    atom *item = intern(store, key, sizeof wanted, &is_new);
    if (item && is_new)
        *item = wanted;
    return quantity_of_atom(store, item);
}

const quantity *quantity_symbol(algebra *store, symbol *name)
{
    return name ? make_atom(store, (atom){.op = OP_VARIABLE, .symbol = name}) : NULL;
}

const quantity *quantity_add(algebra *store, const quantity *a, const quantity *b)
{
    if (!a || !b)
        return NULL;
    term_list list = {.count = a->count};
    memcpy(list.items, a->terms, a->count * sizeof(monomial));
    EACH_TERM (at, b)
        add_term(&list, *at);
    return keep_terms(store, &list);
}

const quantity *quantity_offset(algebra *store, const quantity *a, int64_t number)
{
    return quantity_add(store, a, quantity_number(store, number));
}

const quantity *quantity_subtract(algebra *store, const quantity *a, const quantity *b)
{
    return quantity_add(store, a, quantity_multiply(store, b, quantity_number(store, -1)));
}

const quantity *quantity_multiply(algebra *store, const quantity *a, const quantity *b)
{
    if (!a || !b)
        return NULL;
    term_list list = {.count = 0};
    EACH_TERM (left, a) {
        EACH_TERM (right, b) {
            monomial product = {.degree = left->degree + right->degree};
            if (product.degree > QUANTITY_MAX_DEGREE ||
                __builtin_mul_overflow(left->factor, right->factor, &product.factor))
                return NULL;
            for (size_t i = 0, k = 0; i + k < product.degree;) {
                bool from_left = k == right->degree ||
                                 (i < left->degree && left->atoms[i]->order < right->atoms[k]->order);
                product.atoms[i + k] = from_left ? left->atoms[i] : right->atoms[k];
                ++*(from_left ? &i : &k);
            }
            add_term(&list, product);
        }
    }
    return keep_terms(store, &list);
}

static bool divide_term(const monomial *a, const monomial *b, monomial *quotient)
{
    size_t matched = 0;
    *quotient = (monomial){.factor = a->factor / b->factor};
    for (size_t i = 0; i < a->degree; i++) {
        if (matched < b->degree && a->atoms[i] == b->atoms[matched])
            matched++;
        else
            quotient->atoms[quotient->degree++] = a->atoms[i];
    }
    return matched == b->degree && a->factor % b->factor == 0;
}

/* The terms of `a` that `b` divides, divided; `rest` gets the others. */
static const quantity *divide_terms(algebra *store, const quantity *a, const quantity *b,
                                    const quantity **rest)
{
    term_list divided = {.count = 0}, others = {.count = 0};
    EACH_TERM (at, a) {
        monomial quotient;
        if (b->count == 1 && divide_term(at, b->terms, &quotient))
            add_term(&divided, quotient);
        else
            add_term(&others, *at);
    }
    *rest = keep_terms(store, &others);
    return keep_terms(store, &divided);
}

const quantity *quantity_quotient(algebra *store, const quantity *a, const quantity *b)
{
    if (!a || !b || !b->count)
        return NULL;
    if (a == b)
        return quantity_number(store, 1);
    monomial first;
    if (b->count > 1 && a->count && divide_term(a->terms, b->terms, &first)) {
        const quantity *factor = quantity_of_term(store, &first);
        return quantity_multiply(store, factor, b) == a ? factor : NULL;
    }
    const quantity *rest = NULL, *quotient = divide_terms(store, a, b, &rest);
    return rest && !rest->count ? quotient : NULL;
}

bool quantity_is_number(const quantity *sum, int64_t *number)
{
    bool is_number = sum && (!sum->count || !sum->terms[0].degree);
    if (is_number && number)
        *number = sum->count ? sum->terms[0].factor : 0;
    return is_number;
}

const atom *quantity_as_atom(const quantity *sum)
{
    return sum && sum->count == 1 && sum->terms[0].degree == 1 && sum->terms[0].factor == 1
               ? sum->terms[0].atoms[0]
               : NULL;
}

symbol *quantity_as_symbol(const quantity *sum)
{
    return quantity_as_atom(sum) ? quantity_as_atom(sum)->symbol : NULL;
}

/* The usual ways of writing a division that rounds up all become one. */
static const quantity *divide(algebra *store, operation op, const quantity *a, const quantity *b)
{
    const quantity *exact = quantity_quotient(store, a, b), *rest = a, *whole = quantity_number(store, 0);
    int64_t divisor = 0,
            last = a->count && !a->terms[a->count - 1].degree ? a->terms[a->count - 1].factor : 0;
    if (exact || !b->count)
        return exact;
    if (op == OP_FLOOR_DIVIDE && !a->varies) {
        const quantity *next = quantity_offset(store, a, 1), *before = quantity_subtract(store, next, b);
        if (quantity_is_number(b, &divisor) ? last % divisor == divisor - 1 && last > 0
                                            : before && before->count < a->count)
            return quantity_apply(store, OP_CEIL_DIVIDE, before, b);
        if (last == -1)
            return quantity_offset(store, quantity_apply(store, OP_CEIL_DIVIDE, next, b), -1);
    }
    if (!a->varies)
        whole = divide_terms(store, a, b, &rest);
    if (!rest)
        return NULL;
    if (quantity_is_number(rest, NULL) && quantity_is_number(b, NULL))
        return quantity_add(store, whole, quantity_apply(store, op, rest, b));
    const quantity *fraction = quantity_quotient(store, b, quantity_number(store, rest->terms[0].factor));
    if (rest->count == 1 && rest->terms[0].factor > 1 && fraction) { /* as in 4 * n // 16 */
        rest = quantity_quotient(store, rest, quantity_number(store, rest->terms[0].factor));
        b = fraction;
    }
    return rest ? quantity_add(store, whole, make_atom(store, (atom){.op = op, .operands = {rest, b}}))
                : NULL;
}

static const quantity *apply_bits(algebra *store, operation op, const quantity *a, const quantity *b)
{
    int64_t number = -1;
    bool is_number = quantity_is_number(b, &number);
    const quantity *power = number >= 0 && number < 62 ? quantity_number(store, (int64_t)1 << number) : NULL,
                   *next = quantity_offset(store, b, 1);
    if (op == OP_SHIFT_LEFT && power)
        return quantity_multiply(store, a, power);
    if (op == OP_SHIFT_RIGHT && power)
        return divide(store, OP_FLOOR_DIVIDE, a, power);
    bool is_mask = is_number ? number > 0 && number < INT32_MAX && !(number & (number + 1))
                             : next && next->count < b->count;
    if (op == OP_BIT_AND && is_mask)
        return quantity_apply(store, OP_MODULO, a, next);
    return make_atom(store, (atom){.op = op, .operands = {a, b}});
}

const quantity *quantity_apply(algebra *store, operation op, const quantity *a, const quantity *b)
{
    int64_t left = 0, right = 0;
    if (!a || !b)
        return NULL;
    bool has_left = quantity_is_number(a, &left), has_right = quantity_is_number(b, &right);
    if (has_left && has_right && op != OP_DIVIDE) {
        value result = value_apply(op, value_integer(left), value_integer(right), value_integer(0));
        return value_is_integer(result) ? quantity_number(store, result.integer) : NULL;
    }
    switch (op) {
    case OP_ADD:
        return quantity_add(store, a, b);
    case OP_SUBTRACT:
        return quantity_subtract(store, a, b);
    case OP_MULTIPLY:
        return quantity_multiply(store, a, b);
    case OP_FLOOR_DIVIDE:
    case OP_CEIL_DIVIDE:
        return has_right && right < 0 ? NULL : divide(store, op, a, b);
    case OP_ROUND_UP:
        return quantity_multiply(store, quantity_apply(store, OP_CEIL_DIVIDE, a, b), b);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_BIT_AND:
        return apply_bits(store, op, a, b);
    case OP_AND:
    case OP_OR:
        if (has_left || has_right)
            return ((has_left ? left : right) != 0) == (op == OP_AND) ? (has_left ? b : a)
                                                                      : quantity_number(store, op == OP_OR);
        break;
    default:
        break;
    }
    if (op == OP_MODULO && quantity_quotient(store, a, b))
        return quantity_number(store, 0);
    if (a == b && (op == OP_MIN || op == OP_MAX))
        return a;
    if (a == b && operation_is_comparison(op))
        return quantity_number(store, op == OP_EQUAL || op == OP_LESS_EQUAL || op == OP_GREATER_EQUAL);
    return make_atom(store, (atom){.op = op, .operands = {a, b}});
}

const quantity *quantity_not(algebra *store, const quantity *condition)
{
    static const operation opposites[][2] = {
        {OP_EQUAL, OP_NOT_EQUAL}, {OP_LESS, OP_GREATER_EQUAL}, {OP_GREATER, OP_LESS_EQUAL}, {OP_AND, OP_OR}};
    const atom *item = quantity_as_atom(condition);
    for (size_t i = 0; item && i < 2 * COUNT_OF(opposites); i++) {
        if (item->op != opposites[i / 2][i % 2])
            continue;
        const quantity *a = item->operands[0], *b = item->operands[1];
        return operation_is_comparison(item->op)
                   ? quantity_apply(store, opposites[i / 2][1 - i % 2], a, b)
                   : quantity_apply(store, opposites[i / 2][1 - i % 2], quantity_not(store, a),
                                    quantity_not(store, b));
    }
    return quantity_apply(store, OP_EQUAL, condition, quantity_number(store, 0));
}

static bool is_condition(const quantity *sum)
{
    const atom *item = quantity_as_atom(sum);
    return item && (operation_is_comparison(item->op) || item->op == OP_AND || item->op == OP_OR);
}

/* A compiler turns `a && b` and `a || b` into a choice. NULL if it is no such. */
static const quantity *join_conditions(algebra *store, const quantity *condition, const quantity *taken,
                                       const quantity *other)
{
    if (!is_condition(condition) || !is_condition(taken))
        return NULL;
    const quantity *opposite = quantity_not(store, condition);
    if (other == condition || other == quantity_number(store, 0))
        return quantity_apply(store, OP_AND, condition, taken);
    return other == opposite || other == quantity_number(store, 1)
               ? quantity_apply(store, OP_OR, opposite, taken)
               : NULL;
}

const quantity *quantity_if(algebra *store, const quantity *condition, const quantity *a, const quantity *b)
{
    int64_t truth = 0;
    if (a == b || quantity_is_number(condition, &truth))
        return truth ? a : b;
    const quantity *joined = join_conditions(store, condition, a, b);
    if (joined ||
        (is_condition(b) && (joined = join_conditions(store, quantity_not(store, condition), b, a))))
        return joined;
    const atom *test = quantity_as_atom(condition);
    if (test && test->op >= OP_LESS && test->op <= OP_GREATER_EQUAL && a && b &&
        ((test->operands[0] == a && test->operands[1] == b) ||
         (test->operands[0] == b && test->operands[1] == a)))
        return quantity_apply(
            store, (test->op <= OP_LESS_EQUAL) == (test->operands[0] == a) ? OP_MIN : OP_MAX, a, b);
    return condition && a && b ? make_atom(store, (atom){.op = OP_IF, .operands = {condition, a, b}}) : NULL;
}

symbol *quantity_find(const quantity *sum, symbol_test *test, const void *context)
{
    symbol *found = NULL;
    for (size_t i = 0; sum && i < sum->count; i++) {
        for (size_t k = 0; !found && k < sum->terms[i].degree; k++) {
            const atom *item = sum->terms[i].atoms[k];
            found = item->symbol && test(item->symbol, context) ? item->symbol : NULL;
            for (size_t operand = 0; !found && operand < COUNT_OF(item->operands); operand++)
                found = quantity_find(item->operands[operand], test, context);
        }
    }
    return found;
}

static bool is_same(const symbol *name, const void *other)
{
    return name == other;
}

static bool has_role(const symbol *name, const void *role)
{
    return name->role == *(const symbol_role *)role;
}

static bool has_origin(const symbol *name, const void *origin)
{
    return name->origin == *(const symbol_origin *)origin;
}

static bool has_alias(const symbol *name, const void *unused)
{
    (void)unused;
    return name->alias != NULL;
}

bool symbol_lacks_number(const symbol *name, const void *unused)
{
    (void)unused;
    return !name->has_number;
}

bool quantity_has(const quantity *sum, const symbol *name)
{
    return quantity_find(sum, is_same, name) != NULL;
}

bool quantity_has_role(const quantity *sum, symbol_role role)
{
    return quantity_find(sum, has_role, &role) != NULL;
}

bool quantity_has_origin(const quantity *sum, symbol_origin origin)
{
    return quantity_find(sum, has_origin, &origin) != NULL;
}

static const quantity *resolve_atom(algebra *store, const atom *item)
{
    if (!item->symbol) {
        const quantity *a = quantity_resolve(store, item->operands[0]),
                       *b = quantity_resolve(store, item->operands[1]);
        return item->op == OP_IF ? quantity_if(store, a, b, quantity_resolve(store, item->operands[2]))
                                 : quantity_apply(store, item->op, a, b);
    }
    /* The alias is hidden meanwhile, so that one which leads back to its symbol ends. */
    const quantity *alias = item->symbol->alias;
    item->symbol->alias = NULL;
    const quantity *result = alias ? quantity_resolve(store, alias) : quantity_of_atom(store, item);
    item->symbol->alias = alias;
    return result;
}

const quantity *quantity_resolve(algebra *store, const quantity *sum)
{
    if (!quantity_find(sum, has_alias, NULL))
        return sum;
    const quantity *total = quantity_number(store, 0);
    EACH_TERM (at, sum) {
        const quantity *product = quantity_number(store, at->factor);
        for (size_t i = 0; i < at->degree; i++)
            product = quantity_multiply(store, product, resolve_atom(store, at->atoms[i]));
        total = quantity_add(store, total, product);
    }
    return total;
}

const quantity *quantity_replace(algebra *store, const quantity *sum, symbol *name, const quantity *with)
{
    const quantity *before = name->alias;
    name->alias = with;
    sum = quantity_resolve(store, sum);
    name->alias = before;
    return sum;
}

value quantity_value(const quantity *sum)
{
    value total = value_integer(0);
    if (!sum || sum->varies)
        return value_fault(FAULT_UNSET);
    EACH_TERM (at, sum) {
        value product = value_integer(at->factor);
        for (size_t i = 0; i < at->degree; i++) {
            const atom *item = at->atoms[i];
            value one = item->symbol ? value_integer(item->symbol->number)
                                     : value_apply(item->op, quantity_value(item->operands[0]),
                                                   quantity_value(item->operands[1]),
                                                   quantity_value(item->operands[item->op == OP_IF ? 2 : 1]));
            product = value_apply(OP_MULTIPLY, product, one, one);
        }
        total = value_apply(OP_ADD, total, product, product);
    }
    return total;
}

int64_t quantity_estimate(const quantity *sum, int64_t otherwise)
{
    int64_t number = 0;
    return value_as_whole(quantity_value(sum), &number) ? number : otherwise;
}

linear_form quantity_split(algebra *store, const quantity *sum)
{
    linear_form form = {.rest = sum ? quantity_number(store, 0) : NULL};
    for (size_t i = 0; sum && i < sum->count; i++) {
        monomial varying = {.factor = 1}, fixed = {.factor = sum->terms[i].factor};
        for (size_t k = 0; k < sum->terms[i].degree; k++) {
            monomial *part = atom_varies(sum->terms[i].atoms[k]) ? &varying : &fixed;
            part->atoms[part->degree++] = sum->terms[i].atoms[k];
        }
        const quantity *index = quantity_of_term(store, &varying),
                       *coefficient = quantity_of_term(store, &fixed);
        size_t at = 0;
        if (!index || !coefficient)
            return (linear_form){0};
        if (!varying.degree) {
            form.rest = quantity_add(store, form.rest, coefficient);
            continue;
        }
        while (at < form.count && form.indices[at] != index)
            at++;
        form.indices[at] = index;
        form.coefficients[at] =
            at < form.count ? quantity_add(store, form.coefficients[at], coefficient) : coefficient;
        form.count += at == form.count;
    }
    return form;
}
