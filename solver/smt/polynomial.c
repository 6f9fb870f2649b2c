#include "solver/smt/polynomial.h"

#include <stdlib.h>

#include "solver/smt/limits.h"

enum { MAX_EXPONENT = 4, MAX_CASES = 64 };

typedef struct real_term {
    Z3_ast number, truth; /* each made on demand */
    Z3_ast faults;
} real_term;

typedef struct division {
    Z3_ast dividend, divisor, quotient;
} division;

typedef struct real_encoder {
    Z3_context z3;
    Z3_solver solver;
    const formula *graph;
    real_term *terms;
    division *divisions; /* at most one for each term */
    size_t division_count;
} real_encoder;

static Z3_ast constant(const real_encoder *self, int64_t number)
{
    return Z3_mk_int64(self->z3, number, Z3_mk_real_sort(self->z3));
}

static Z3_ast combine(const real_encoder *self, operation op, Z3_ast a, Z3_ast b)
{
    Z3_ast (*make)(Z3_context, unsigned, const Z3_ast *) = op == OP_ADD        ? Z3_mk_add
                                                           : op == OP_SUBTRACT ? Z3_mk_sub
                                                           : op == OP_MULTIPLY ? Z3_mk_mul
                                                           : op == OP_AND      ? Z3_mk_and
                                                                               : Z3_mk_or;
    return make(self->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast within(const real_encoder *self, Z3_ast number, Z3_ast low, Z3_ast high)
{
    return combine(self, OP_AND, Z3_mk_le(self->z3, low, number), Z3_mk_le(self->z3, number, high));
}

/* Between whole numbers there is a gap of one, whichever way a comparison goes. */
static Z3_ast at_most(const real_encoder *self, Z3_ast a, Z3_ast b)
{
    Z3_ast holds = Z3_mk_le(self->z3, a, b);
    Z3_solver_assert(
        self->z3, self->solver,
        combine(self, OP_OR, holds, Z3_mk_le(self->z3, combine(self, OP_ADD, b, constant(self, 1)), a)));
    return holds;
}

static Z3_ast unknown_in(const real_encoder *self, bounds range)
{
    Z3_ast fresh = Z3_mk_fresh_const(self->z3, "x", Z3_mk_real_sort(self->z3));
    if (range.integer && range.low <= range.high)
        Z3_solver_assert(self->z3, self->solver,
                         within(self, fresh, constant(self, range.low), constant(self, range.high)));
    return fresh;
}

static Z3_ast variable_of(const real_encoder *self, const term *node)
{
    const variable *entry = &self->graph->system->variables[node->variable];
    const domain *left = &self->graph->domains[node->variable];
    Z3_ast fresh = unknown_in(self, node->range), cases[MAX_CASES];
    if (!entry->values || left->count > MAX_CASES)
        return fresh;
    for (uint32_t i = 0; i < left->count; i++)
        cases[i] = Z3_mk_eq(self->z3, fresh, constant(self, entry->values[left->indices[i]].integer));
    Z3_solver_assert(self->z3, self->solver, Z3_mk_or(self->z3, left->count, cases));
    return fresh;
}

/* Rounded down. It is left free where the divisor is not positive. */
static Z3_ast quotient_of(real_encoder *self, Z3_ast dividend, Z3_ast divisor)
{
    for (const division *known = self->divisions; known < self->divisions + self->division_count; known++)
        if (known->dividend == dividend && known->divisor == divisor)
            return known->quotient;
    Z3_ast quotient = unknown_in(self, bounds_unknown()), one = constant(self, 1);
    Z3_ast remainder = combine(self, OP_SUBTRACT, dividend, combine(self, OP_MULTIPLY, quotient, divisor));
    Z3_solver_assert(
        self->z3, self->solver,
        Z3_mk_implies(self->z3, Z3_mk_ge(self->z3, divisor, one),
                      within(self, remainder, constant(self, 0), combine(self, OP_SUBTRACT, divisor, one))));
    at_most(self, remainder, constant(self, 0));
    at_most(self, quotient, constant(self, 0));
    at_most(self, constant(self, 0), quotient);
    self->divisions[self->division_count++] = (division){dividend, divisor, quotient};
    return quotient;
}

static Z3_ast divide(real_encoder *self, operation op, Z3_ast a, Z3_ast b)
{
    Z3_ast quotient = quotient_of(self, a, b), whole = combine(self, OP_MULTIPLY, quotient, b);
    if (op == OP_FLOOR_DIVIDE || op == OP_MODULO)
        return op == OP_MODULO ? combine(self, OP_SUBTRACT, a, whole) : quotient;
    quotient = Z3_mk_ite(self->z3, Z3_mk_eq(self->z3, a, whole), quotient,
                         combine(self, OP_ADD, quotient, constant(self, 1)));
    return op == OP_ROUND_UP ? combine(self, OP_MULTIPLY, quotient, b) : quotient;
}

static Z3_ast number_of(real_encoder *self, term_id id);
static Z3_ast truth_of(real_encoder *self, term_id id);

/* Whether the value of an integer term follows from those of its operands here. */
static bool is_arithmetic(const formula *graph, const term *node)
{
    const term *right = formula_term(graph, node->operands[1]);
    if (node->count != 2 || !node->range.integer || !formula_term(graph, node->operands[0])->range.integer ||
        !right->range.integer)
        return false;
    if (node->op == OP_POWER || node->op == OP_SHIFT_LEFT || node->op == OP_SHIFT_RIGHT)
        return right->op == OP_CONSTANT && right->range.low >= 0 &&
               right->range.low <= (node->op == OP_POWER ? MAX_EXPONENT : 62);
    return (node->op >= OP_ADD && node->op <= OP_MULTIPLY) || node->op == OP_MIN || node->op == OP_MAX ||
           (operation_divides(node->op) && node->op != OP_DIVIDE);
}

static Z3_ast apply(real_encoder *self, const term *node)
{
    Z3_ast a = number_of(self, node->operands[0]), b = number_of(self, node->operands[1]),
           result = constant(self, 1);
    int64_t exponent = formula_term(self->graph, node->operands[1])->range.low;
    switch (node->op) {
    case OP_MIN:
    case OP_MAX:
        return Z3_mk_ite(self->z3, node->op == OP_MIN ? at_most(self, a, b) : at_most(self, b, a), a, b);
    case OP_SHIFT_LEFT:
        return combine(self, OP_MULTIPLY, a, constant(self, (int64_t)1 << exponent));
    case OP_SHIFT_RIGHT:
        return quotient_of(self, a, constant(self, (int64_t)1 << exponent));
    case OP_POWER:
        while (exponent--)
            result = combine(self, OP_MULTIPLY, result, a);
        return result;
    default:
        return operation_divides(node->op) ? divide(self, node->op, a, b) : combine(self, node->op, a, b);
    }
}

/* Of an integer term. Where that faults, it is any number. */
static Z3_ast number_of(real_encoder *self, term_id id)
{
    const term *node = formula_term(self->graph, id);
    Z3_ast *number = &self->terms[id].number;
    if (*number)
        return *number;
    if (node->op == OP_CONSTANT)
        return *number = constant(self, node->range.low);
    if (node->op == OP_VARIABLE)
        return *number = variable_of(self, node);
    if (node->op == OP_IF)
        return *number = Z3_mk_ite(self->z3, truth_of(self, node->operands[0]),
                                   number_of(self, node->operands[1]), number_of(self, node->operands[2]));
    if (node->op == OP_NEGATE)
        return *number = Z3_mk_unary_minus(self->z3, number_of(self, node->operands[0]));
    return *number = is_arithmetic(self->graph, node) ? apply(self, node) : unknown_in(self, node->range);
}

static Z3_ast compare(real_encoder *self, const term *node)
{
    Z3_ast a = number_of(self, node->operands[0]), b = number_of(self, node->operands[1]);
    bool is_negated = node->op == OP_NOT_EQUAL || node->op == OP_LESS || node->op == OP_GREATER;
    Z3_ast holds = node->op <= OP_NOT_EQUAL ? combine(self, OP_AND, at_most(self, a, b), at_most(self, b, a))
                   : node->op == OP_LESS_EQUAL || node->op == OP_GREATER ? at_most(self, a, b)
                                                                         : at_most(self, b, a);
    return is_negated ? Z3_mk_not(self->z3, holds) : holds;
}

static Z3_ast truth_of(real_encoder *self, term_id id)
{
    const term *node = formula_term(self->graph, id);
    Z3_ast *truth = &self->terms[id].truth;
    if (*truth)
        return *truth;
    if (node->op == OP_AND || node->op == OP_OR)
        return *truth = combine(self, node->op, truth_of(self, node->operands[0]),
                                truth_of(self, node->operands[1]));
    if (node->op == OP_NOT)
        return *truth = Z3_mk_not(self->z3, truth_of(self, node->operands[0]));
    if (operation_is_comparison(node->op) && formula_term(self->graph, node->operands[0])->range.integer &&
        formula_term(self->graph, node->operands[1])->range.integer)
        return *truth = compare(self, node);
    if (node->op == OP_IF)
        return *truth = Z3_mk_ite(self->z3, truth_of(self, node->operands[0]),
                                  truth_of(self, node->operands[1]), truth_of(self, node->operands[2]));
    if (node->range.integer && (!node->range.boolean || node->op == OP_VARIABLE || node->op == OP_CONSTANT))
        return *truth = Z3_mk_not(self->z3, Z3_mk_eq(self->z3, number_of(self, id), constant(self, 0)));
    return *truth = Z3_mk_fresh_const(self->z3, "b", Z3_mk_bool_sort(self->z3));
}

/* True at least wherever the term faults. */
static Z3_ast faults_of(real_encoder *self, term_id id)
{
    const term *node = formula_term(self->graph, id);
    Z3_context z3 = self->z3;
    Z3_ast *faults = &self->terms[id].faults;
    if (*faults)
        return *faults;
    if (!node->range.may_err && !node->range.may_divide_by_zero)
        return *faults = Z3_mk_false(z3);
    bool branches = node->op == OP_AND || node->op == OP_OR || node->op == OP_IF;
    if (!branches && node->op != OP_NOT && !is_arithmetic(self->graph, node) &&
        (node->range.own_error || !node->count || node->op == OP_DIVIDE || node->op == OP_POWER ||
         operation_divides(node->op)))
        return *faults = Z3_mk_true(z3);
    Z3_ast any = faults_of(self, node->operands[0]);
    for (uint32_t i = 1; i < node->count; i++) {
        Z3_ast is_reached = branches ? truth_of(self, node->operands[0]) : Z3_mk_true(z3);
        is_reached = node->op == OP_OR || i == 2 ? Z3_mk_not(z3, is_reached) : is_reached;
        any =
            combine(self, OP_OR, any, combine(self, OP_AND, is_reached, faults_of(self, node->operands[i])));
    }
    if (operation_divides(node->op))
        any = combine(self, OP_OR, any, at_most(self, number_of(self, node->operands[1]), constant(self, 0)));
    if (node->range.own_error && is_arithmetic(self->graph, node))
        any = combine(self, OP_OR, any,
                      Z3_mk_not(z3, within(self, number_of(self, id), constant(self, INT64_MIN),
                                           constant(self, INT64_MAX))));
    return *faults = any;
}

ktune_status polynomial_prove(const formula *graph, term_id claim, const term_list *premises, double deadline,
                              bool *proved)
{
    real_encoder self = {Z3_mk_context(NULL),
                         NULL,
                         graph,
                         calloc(graph->terms.count, sizeof *self.terms),
                         calloc(graph->terms.count, sizeof *self.divisions),
                         0};
    ktune_status status = self.z3 && self.terms && self.divisions ? KTUNE_OK : FAIL_MEMORY();
    if (status)
        goto done;
    Z3_set_error_handler(self.z3, NULL); /* the default one exits */
    self.solver = Z3_mk_solver_for_logic(self.z3, Z3_mk_string_symbol(self.z3, "QF_NRA"));
    z3_adopt_solver(self.z3, self.solver, 0);
    for (size_t i = 0; i < premises->count; i++)
        Z3_solver_assert(self.z3, self.solver, truth_of(&self, premises->items[i]));
    Z3_ast is_false = Z3_mk_not(self.z3, truth_of(&self, claim));
    Z3_solver_assert(self.z3, self.solver, combine(&self, OP_OR, is_false, faults_of(&self, claim)));
    *proved = z3_check_until(self.z3, self.solver, NULL, 0, deadline) == Z3_L_FALSE;
    Z3_solver_dec_ref(self.z3, self.solver);
done:
    if (self.z3)
        Z3_del_context(self.z3);
    free(self.terms);
    free(self.divisions);
    return status;
}
