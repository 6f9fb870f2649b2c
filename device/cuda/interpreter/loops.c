#include "device/cuda/interpreter/loops.h"

#include <math.h>

#include "device/cuda/interpreter/numbers.h"
#include "device/cuda/interpreter/study.h"

/* In interpreted instructions, for one run of a loop by one warp. */
enum { SAMPLE_STEPS = 1200, PATIENCE_STEPS = 4000 /* where the data may end it */, MAX_STEPS = 20000 };
enum { LONG_WARP_STEPS = 3000 }; /* after these, a warp takes smaller samples */
enum { MAX_WINDOW = 8 /* iterations */, SEGMENTS = 3, MAX_POLLS = 3, MAX_TEST_DEPTH = 4 };

/* ---- Before the launch ---- */

static bool leaves_loop(const ptx_function *function, uint32_t loop, const ptx_basic_block *block)
{
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (!ptx_loop_holds(function, loop, block->successors[i]))
            return true;
    const ptx_opcode *last = function->code.items[block->first + block->count - 1].form->opcode;
    return last && last->flow == FLOW_END;
}

static ktune_status find_tests(const ptx_function *function, uint32_t loop, const ptx_atom *predicate,
                               bool is_exit, int depth)
{
    ptx_study *study = function->study;
    const ptx_instruction *writer = study_writer(function, predicate);
    if (predicate->bank == BANK_CONSTANT || (writer && !ptx_loop_holds(function, loop, writer->block)))
        return KTUNE_OK;
    const ptx_opcode *opcode = writer && depth < MAX_TEST_DEPTH ? writer->form->opcode : NULL;
    if (opcode && writer->form->comparison && writer->operand_count == 3 &&
        function->blocks.items[writer->block].loop == loop) {
        uint32_t known = study_lowered(function, writer)->loop_test;
        if (known) {
            study->tests.items[known - 1].is_exit |= is_exit;
            return KTUNE_OK;
        }
        study->loops[loop].test_count++;
        study_lowered(function, writer)->loop_test = (uint32_t)study->tests.count + 1;
        return ARRAY_PUSH(&study->tests, (loop_test){loop, is_exit});
    }
    bool is_logic = opcode && opcode->flow == FLOW_COMPUTE && writer->form->types[0]->kind == KIND_PREDICATE;
    study->loops[loop].has_other_exits |= is_exit && !is_logic;
    for (int i = 1; is_logic && i < writer->atom_count; i++)
        TRY(find_tests(function, loop, &writer->atoms[i], is_exit, depth + 1));
    return KTUNE_OK;
}

/* A register that is written in several places is one that a loop carries. */
static ktune_status find_counters(const ptx_function *function, loop_facts *facts,
                                  const ptx_instruction *instruction)
{
    ptx_study *study = function->study;
    const ptx_opcode *opcode = instruction->form->opcode;
    if (!opcode || instruction->is_unneeded || !instruction->atom_count || !instruction->atoms[0].is_written)
        return KTUNE_OK;
    facts->polls |= opcode->cost == COST_MEMORY &&
                    ((instruction->form->with & WITH_STRONG) || instruction->form->mode == MODE_CAS ||
                     instruction->form->mode == MODE_ADD || instruction->form->mode == MODE_EXCHANGE);
    if ((opcode->cost != COST_ADD && opcode->cost != COST_MOVE && opcode->cost != COST_MULTIPLY) ||
        instruction->atoms[0].is_predicate || study->registers[instruction->atoms[0].name].writes < 2)
        return KTUNE_OK;
    for (size_t i = facts->first_counter; i < study->counters.count; i++)
        if (study->counters.items[i] == instruction->atoms[0].row)
            return KTUNE_OK;
    facts->counter_count++;
    return ARRAY_PUSH(&study->counters, instruction->atoms[0].row);
}

ktune_status loops_study(const ptx_function *function)
{
    ptx_study *study = function->study;
    for (uint32_t loop = 0; loop < function->loops.count; loop++) {
        loop_facts *facts = &study->loops[loop];
        facts->first_counter = (uint32_t)study->counters.count;
        facts->first_test = (uint32_t)study->tests.count;
        for (uint32_t i = 0; i < function->blocks.count; i++) {
            const ptx_basic_block *block = &function->blocks.items[i];
            const ptx_instruction *last = &function->code.items[block->first + block->count - 1];
            if (!ptx_loop_holds(function, loop, i))
                continue;
            for (const ptx_instruction *next = last + 1 - block->count; next <= last; next++)
                TRY(find_counters(function, facts, next));
            if (block->loop == loop && last->has_guard)
                TRY(find_tests(function, loop, &last->atoms[last->atom_count - 1],
                               leaves_loop(function, loop, block), 0));
        }
    }
    return KTUNE_OK;
}

/* ---- During it ---- */

/* A counter's value at the start of the last iteration, or the difference of a test's operands in it. */
typedef struct progression {
    ptx_row values, strides;
    uint32_t steady; /* for how many iterations the strides have been the same */
    uint32_t iteration, lanes;
} progression;

typedef struct loop_run {
    double factor, next_factor; /* the second is for the window that follows the warm-up */
    uint64_t first_step, last_step;
    uint32_t iteration, lanes, observed; /* the third counts the iterations with these lanes */
    uint32_t window_left, skips;
    uint64_t segment; /* iterations from one skip to the next */
    bool is_cut;
} loop_run;

size_t loops_frame_bytes(const ptx_function *function)
{
    const ptx_study *study = function->study;
    return function->loops.count * sizeof(loop_run) +
           (study->counters.count + study->tests.count) * sizeof(progression);
}

static progression *counters_of(const ptx_function *function, void *notes)
{
    return (progression *)((loop_run *)notes + function->loops.count);
}

static progression *tests_of(const ptx_function *function, void *notes)
{
    return counters_of(function, notes) + function->study->counters.count;
}

double loops_weight(const ptx_function *function, const void *notes, uint32_t block)
{
    double weight = 1;
    for (uint32_t loop = function->blocks.items[block].loop; loop != PTX_NONE;
         loop = function->loops.items[loop].parent)
        weight *= ((const loop_run *)notes)[loop].iteration ? ((const loop_run *)notes)[loop].factor : 1;
    return weight;
}

uint32_t loops_window(const ptx_function *function, const void *notes)
{
    const loop_run *runs = notes;
    uint32_t skips = 0;
    for (uint32_t loop = 0; loop < function->loops.count; loop++)
        skips += runs[loop].skips;
    return skips;
}

static void observe(progression *self, const uint64_t *values, uint32_t lanes, uint32_t iteration)
{
    bool is_steady = self->iteration + 1 == iteration;
    EACH_LANE (lane, lanes) {
        /* A counter of 32 bits may have anything above them. */
        is_steady &= (uint32_t)(values[lane] - self->values[lane]) == (uint32_t)self->strides[lane];
        self->strides[lane] = values[lane] - self->values[lane];
        self->values[lane] = values[lane];
    }
    self->steady = is_steady ? self->steady + 1 : 0;
    self->iteration = iteration;
    self->lanes = lanes;
}

static void observe_test(const ptx_step *step, void *notes, uint32_t test)
{
    const ptx_function *function = step->frame->function;
    const ptx_type *type = step->form->types[0];
    ptx_row differences;
    if (type->kind == KIND_REAL)
        return;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        differences[lane] =
            integer_extend(type, step_row(step, 1)[lane]) - integer_extend(type, step_row(step, 2)[lane]);
    observe(&tests_of(function, notes)[test], differences, step->lanes,
            ((loop_run *)notes)[function->study->tests.items[test].loop].iteration);
}

/* How many more iterations pass the test as the last one did. */
static uint64_t iterations_alike(const progression *test, uint32_t lanes)
{
    uint64_t alike = UINT64_MAX;
    EACH_LANE (lane, lanes) {
        bool is_below = (int64_t)test->values[lane]<0, rises = (int64_t)test->strides[lane]> 0;
        uint64_t distance = is_below ? 0 - test->values[lane] : test->values[lane];
        if (test->strides[lane] && (!distance || is_below == rises))
            alike = MINIMUM(alike, distance ? (distance - 1) /
                                                  (rises ? test->strides[lane] : 0 - test->strides[lane])
                                            : 0);
    }
    return alike;
}

typedef struct outlook {
    uint64_t alike;  /* iterations in which no steady test changes */
    bool ends;       /* a steady test will end the loop */
    bool is_certain; /* and nothing else can */
} outlook;

static outlook look_ahead(const ptx_function *function, void *notes, const loop_facts *facts,
                          const loop_run *run)
{
    outlook result = {UINT64_MAX, false, !facts->has_other_exits};
    for (uint32_t i = facts->first_test; i < facts->first_test + facts->test_count; i++) {
        const progression *test = &tests_of(function, notes)[i];
        bool is_steady = test->steady && test->iteration + 1 == run->iteration;
        uint64_t alike = is_steady ? iterations_alike(test, run->lanes & test->lanes) : UINT64_MAX;
        result.alike = MINIMUM(result.alike, alike);
        result.ends |= function->study->tests.items[i].is_exit && alike != UINT64_MAX;
        result.is_certain &= is_steady || !function->study->tests.items[i].is_exit;
    }
    return result;
}

static void skip(const ptx_step *step, void *notes, const loop_facts *facts, uint64_t iterations)
{
    const ptx_function *function = step->frame->function;
    for (uint32_t i = facts->first_counter; i < facts->first_counter + facts->counter_count; i++) {
        progression *counter = &counters_of(function, notes)[i];
        EACH_LANE (lane, counter->steady ? step->present : 0)
            step->frame->registers[function->study->counters.items[i]][lane] = counter->values[lane] +=
                iterations * counter->strides[lane];
    }
    for (progression *test = tests_of(function, notes) + facts->first_test, *end = test + facts->test_count;
         test < end; test++)
        EACH_LANE (lane, step->present)
            test->values[lane] += iterations * test->strides[lane];
}

/* The first iteration after a skip counts for nothing, since it finds the cache cold. */
static void plan_skip(const ptx_step *step, void *notes, const loop_facts *facts, loop_run *run,
                      uint64_t steps)
{
    const ptx_function *function = step->frame->function;
    uint64_t each = MAXIMUM(steps - run->last_step, 1), spent = steps - run->first_step;
    outlook ahead = run->observed < 3 ? (outlook){0} : look_ahead(function, notes, facts, run);
    bool is_foreseen = ahead.ends && ahead.is_certain;
    run->is_cut |= facts->polls && !is_foreseen ? run->observed >= MAX_POLLS
                                                : !ahead.ends && run->observed >= 3 && spent > MAX_STEPS;
    if (!ahead.ends || (!is_foreseen && spent < PATIENCE_STEPS))
        return;
    uint64_t safe = ahead.alike;
    uint64_t allowed = steps > LONG_WARP_STEPS ? SAMPLE_STEPS / 8 : SAMPLE_STEPS;
    uint64_t segments = each * (MAX_WINDOW + 1) * SEGMENTS <= allowed ? SEGMENTS : 1, window = MAX_WINDOW;
    while (window > 1 && each * window * segments > allowed)
        window /= 2;
    run->segment = run->segment ? run->segment : MAXIMUM(safe / segments, MINIMUM(safe, 4 * window));
    uint64_t span = safe < 2 * run->segment ? safe : run->segment;
    if (span <= window + 1)
        return;
    skip(step, notes, facts, span - window - 1);
    run->skips++;
    run->factor = 0;
    run->next_factor = (double)span / (double)window;
    run->window_left = (uint32_t)window;
}

static void start_iteration(const ptx_step *step, void *notes, uint32_t loop, uint64_t steps)
{
    const ptx_function *function = step->frame->function;
    const loop_facts *facts = &function->study->loops[loop];
    loop_run *run = &((loop_run *)notes)[loop];
    /* The count of iterations never goes back, so that what was observed in an earlier run is not taken for
     * recent. */
    if (step->from == PTX_NONE || !ptx_loop_holds(function, loop, step->from))
        *run = (loop_run){
            .iteration = run->iteration + 1, .skips = run->skips, .first_step = steps, .last_step = steps};
    run->iteration++;
    run->observed = run->lanes == step->present ? run->observed + 1 : 0;
    run->lanes = step->present;
    for (uint32_t i = facts->first_counter; i < facts->first_counter + facts->counter_count; i++)
        observe(&counters_of(function, notes)[i], step->frame->registers[function->study->counters.items[i]],
                run->lanes, run->iteration);
    run->factor = run->window_left ? run->next_factor : 1;
    if (run->window_left)
        run->window_left--;
    else
        plan_skip(step, notes, facts, run, steps);
    run->last_step = steps;
}

bool loops_advance(ptx_step *step, void *notes, uint64_t steps)
{
    const ptx_function *function = step->frame->function;
    const ptx_instruction *instruction = step->instruction;
    const ptx_basic_block *block = &function->blocks.items[instruction->block];
    uint32_t test = study_lowered(function, instruction)->loop_test;
    if (block->loop == PTX_NONE)
        return false;
    if (instruction == &function->code.items[block->first] &&
        function->loops.items[block->loop].header == instruction->block)
        start_iteration(step, notes, block->loop, steps);
    if (test)
        observe_test(step, notes, test - 1);
    if (!((loop_run *)notes)[block->loop].is_cut || !instruction->ends_block || !instruction->has_guard ||
        step->form->opcode->flow < FLOW_BRANCH || !leaves_loop(function, block->loop, block))
        return false;
    uint32_t wanted = ptx_loop_holds(function, block->loop, instruction->block + 1) ? step->present : 0;
    bool is_forced = step->lanes != wanted;
    step->lanes = wanted;
    return is_forced;
}
