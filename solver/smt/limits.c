#include "solver/smt/limits.h"

#include <math.h>

#include "base/background_thread.h"
#include "base/clock.h"

void z3_adopt_solver(Z3_context z3, Z3_solver solver, unsigned effort)
{
    Z3_solver_inc_ref(z3, solver);
    Z3_params options = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, options);
    /* Else Z3 installs a SIGINT handler. */
    Z3_params_set_bool(z3, options, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    if (effort)
        Z3_params_set_uint(z3, options, Z3_mk_string_symbol(z3, "rlimit"), effort);
    Z3_solver_set_params(z3, solver, options);
    Z3_params_dec_ref(z3, options);
}

/* Z3's own `timeout` can deadlock, so a thread of ours interrupts it. */
typedef struct watchdog {
    Z3_context z3;
    Z3_solver solver;
    double deadline;
    background_thread thread;
} watchdog;

static void *watch(void *context)
{
    watchdog *timer = context;
    /* Repeated, because an interrupt that comes before the check has begun is lost. */
    for (double pause = timer->deadline - clock_seconds(); background_thread_sleep(&timer->thread, pause);) {
        Z3_solver_interrupt(timer->z3, timer->solver);
        pause = 0.005;
    }
    return NULL;
}

Z3_lbool z3_check_until(Z3_context z3, Z3_solver solver, const Z3_ast *assumptions, size_t count,
                        double deadline)
{
    watchdog timer = {.z3 = z3, .solver = solver, .deadline = deadline};
    bool is_watched = !isinf(deadline);
    if (is_watched &&
        (clock_seconds() >= deadline || background_thread_start(&timer.thread, watch, &timer) != 0))
        return Z3_L_UNDEF;
    Z3_lbool outcome = Z3_solver_check_assumptions(z3, solver, (unsigned)count, assumptions);
    if (is_watched)
        background_thread_end(&timer.thread);
    return outcome;
}
