/* ktune_tune, with Python's functions as its callbacks. The GIL is held only during those. */
#include "python/native/native.h"

#include <math.h>

typedef struct tune_call {
    message_list messages; /* first, so that this is a context for messages_add too */
    PyObject *on_progress, *on_trial, *verify, *guide;
    PyObject *error[3]; /* the first exception of a callback, which cancels */
} tune_call;

/* ---- Results ---- */

static PyObject *sample_to_python(const void *sample)
{
    return PyFloat_FromDouble(*(const double *)sample);
}

static PyObject *metrics_to_dict(const ktune_trial *trial)
{
    enum { MAX_METRICS = 128 }; /* the measured ones, and the 64 that a template may have */
    ktune_value metrics[MAX_METRICS];
    size_t count = 0;
    for (const char *name; count < MAX_METRICS && (name = ktune_trial_metric_name(trial, count)); count++) {
        metrics[count] = (ktune_value){.name = name, .kind = KTUNE_VALUE_REAL, .real = NAN};
        (void)ktune_trial_metric(trial, name, &metrics[count].real);
    }
    return values_to_dict(metrics, count);
}

static PyObject *trial_to_python(const ktune_trial *trial)
{
    if (!trial)
        return Py_NewRef(Py_None);
    return Py_BuildValue("NsNd(dd)LNN", values_to_dict(trial->config, trial->parameter_count),
                         ktune_trial_status_name(trial->status), string_to_python(trial->message),
                         trial->time_ms, trial->low_ms, trial->high_ms, (long long)trial->samples,
                         metrics_to_dict(trial),
                         array_to_list(trial->sample_ms, trial->sample_ms ? (size_t)trial->samples : 0,
                                       sizeof(double), sample_to_python));
}

static PyObject *listed_trial_to_python(const void *trial)
{
    return trial_to_python(*(const ktune_trial *const *)trial);
}

static PyObject *trials_to_list(const ktune_trial *const *trials, size_t count)
{
    return array_to_list((const void *)trials, trials ? count : 0, sizeof(const ktune_trial *),
                         listed_trial_to_python);
}

static PyObject *constraint_to_python(const void *item)
{
    const ktune_constraint *constraint = item;
    return Py_BuildValue("NN", string_to_python(constraint->name), string_to_python(constraint->condition));
}

static PyObject *result_to_python(const ktune_tune_result *result)
{
    if (!result)
        return Py_NewRef(Py_None);
    const ktune_conflict *conflict = &result->space.conflict;
    const ktune_time_spent *spent = &result->time_spent;
    return Py_BuildValue(
        "{sNsNsNsNsNsNsdsisNsdsds{sdsdsdsdsd}}", "sizes", sizes_to_tuple(result->sizes, result->size_count),
        "best", trial_to_python(result->best), "default", trial_to_python(result->default_config), "trials",
        trials_to_list(result->trials, result->trial_count), "reused",
        trials_to_list(result->reused_trials, result->reused), "conflict",
        array_to_list(conflict->constraints, conflict->count, sizeof(ktune_constraint), constraint_to_python),
        "speedup", result->speedup, "ended", result->ended, "partial", PyBool_FromLong(result->partial),
        "valid", result->space.valid, "seconds", result->seconds, "time_spent", "compile", spent->compile,
        "verify", spent->verify, "time", spent->time, "search", spent->search, "waiting", spent->waiting);
}

/* ---- Callbacks. Once one has raised, no other is called. ---- */

/* Takes `arguments` over, which may be NULL after an error. Gives NULL if it raised. */
static PyObject *call_back(tune_call *call, PyObject *function, PyObject *arguments)
{
    PyObject *answer = arguments && !call->error[0] ? PyObject_CallObject(function, arguments) : NULL;
    if (!answer && !call->error[0])
        PyErr_Fetch(&call->error[0], &call->error[1], &call->error[2]);
    PyErr_Clear();
    Py_XDECREF(arguments);
    return answer;
}

static int cancels(PyObject *answer)
{
    int result = !answer || answer == Py_True;
    Py_XDECREF(answer);
    return result;
}

/* Running Python's code also runs its signal handlers, so this is where Ctrl-C arrives. */
static int tell_progress(void *context, const ktune_tune_result *so_far, ktune_tune_event event)
{
    tune_call *call = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *state = Py_BuildValue(
        "(iKdLdddN)", event, (unsigned long long)so_far->trial_count + so_far->reused, so_far->space.valid,
        (long long)so_far->max_evaluations, so_far->seconds, so_far->max_seconds,
        so_far->best ? so_far->best->time_ms : 0, messages_take(&call->messages));
    int result = cancels(call_back(call, call->on_progress, state));
    PyGILState_Release(gil);
    return result;
}

static int tell_trial(void *context, const ktune_tune_result *Py_UNUSED(so_far), const ktune_trial *trial)
{
    tune_call *call = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    int result = cancels(call_back(call, call->on_trial, Py_BuildValue("(N)", trial_to_python(trial))));
    PyGILState_Release(gil);
    return result;
}

static double ask_guide(void *context, const ktune_trial *trial)
{
    tune_call *call = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer = call_back(call, call->guide, Py_BuildValue("(N)", trial_to_python(trial)));
    double rating = answer && PyFloat_Check(answer) ? PyFloat_AsDouble(answer) : NAN;
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return rating;
}

/* A copy, since the function may keep it. */
static PyObject *output_to_python(const void *item)
{
    const ktune_host_argument *argument = item;
    if (!argument->after)
        return Py_NewRef(Py_None);
    return PyByteArray_FromStringAndSize(argument->after, (Py_ssize_t)argument->bytes);
}

/* The function answers None if the outputs are right, a complaint if they are wrong, and True to cancel. */
static int ask_verifier(void *context, ktune_verification *run)
{
    tune_call *call = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer = call_back(call, call->verify,
                                 Py_BuildValue("NN", values_to_dict(run->config, run->parameter_count),
                                               array_to_list(run->arguments, run->argument_count,
                                                             sizeof *run->arguments, output_to_python)));
    int verdict = answer == Py_None ? 0 : answer && PyBytes_Check(answer) ? 1 : -1;
    if (verdict > 0)
        snprintf(run->message, sizeof run->message, "%s", PyBytes_AsString(answer));
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return verdict;
}

/* ---- Options ---- */

typedef struct data_list {
    ktune_data items[MAX_ARGUMENTS];
    size_t count;
} data_list;

/* Each item is (name, address, bytes). */
static int read_data(PyObject *tuple, void *data)
{
    data_list *out = data;
    for (; (Py_ssize_t)out->count < PyTuple_Size(tuple) && out->count < MAX_ARGUMENTS; out->count++) {
        ktune_data *next = &out->items[out->count];
        unsigned long long bytes = 0;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)out->count), "sO&K", &next->name,
                              read_address, &next->data, &bytes))
            return 0;
        next->bytes = bytes;
    }
    return !PyErr_Occurred();
}

typedef struct tolerance {
    double figure;
    const double *given;
} tolerance;

static int read_tolerance(PyObject *number, void *result)
{
    tolerance *out = result;
    if (number == Py_None)
        return 1;
    out->figure = PyFloat_AsDouble(number);
    out->given = &out->figure;
    return !PyErr_Occurred();
}

typedef struct tune_request {
    ktune_kernel *kernel;
    size_list sizes;
    ktune_tune_options options;
    const char *conditions[MAX_STRINGS + 1];
    data_list inputs, expected;
    tolerance rtol, atol;
} tune_request;

static bool read_request(PyObject *arguments, PyObject *keywords, tune_request *request, tune_call *call)
{
    static char *names[] = {"kernel",
                            "sizes",
                            "on_progress",
                            "on_trial",
                            "verify",
                            "guide",
                            "verify_name",
                            "max_evals",
                            "seconds",
                            "fraction",
                            "strategy",
                            "seed",
                            "conditions",
                            "retry",
                            "jobs",
                            "timeout",
                            "timeout_factor",
                            "compile_timeout",
                            "remote",
                            "inputs",
                            "expected",
                            "rtol",
                            "atol",
                            "candidates",
                            "candidate_count",
                            "samples",
                            "loser_seconds",
                            "skip_audit",
                            "sanitize",
                            "log_level",
                            "analysis_seconds",
                            "skip_analysis",
                            "objective",
                            "require",
                            NULL};
    ktune_tune_options *to = &request->options;
    long long max_evaluations = 0;
    unsigned long long seed = 0, candidate_count = 0;
    int log_level = 0;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "O&O&O|$OOOzLddzKO&pidddzO&O&O&O&O&Kidppidpzz", names, read_kernel,
            &request->kernel, read_sizes, &request->sizes, &call->on_progress, &call->on_trial, &call->verify,
            &call->guide, &to->verify_name, &max_evaluations, &to->max_seconds, &to->fraction, &to->strategy,
            &seed, read_strings, request->conditions, &to->retry, &to->jobs, &to->timeout_seconds,
            &to->timeout_factor, &to->compile_timeout_seconds, &to->remote, read_data, &request->inputs,
            read_data, &request->expected, read_tolerance, &request->rtol, read_tolerance, &request->atol,
            read_address, &to->candidates, &candidate_count, &to->samples, &to->loser_seconds,
            &to->skip_audit, &to->sanitize, &log_level, &to->analysis_seconds, &to->skip_analysis,
            &to->objective, &to->require))
        return false;
    to->max_evaluations = max_evaluations;
    to->seed = seed;
    to->candidate_count = candidate_count;
    to->log_level = (ktune_log_level)log_level;
    to->conditions = request->conditions;
    to->inputs = (to->input_count = request->inputs.count) ? request->inputs.items : NULL;
    to->expected = (to->expected_count = request->expected.count) ? request->expected.items : NULL;
    to->rtol = request->rtol.given;
    to->atol = request->atol.given;
    to->on_trial = call->on_trial == Py_None ? NULL : tell_trial;
    to->verify = call->verify == Py_None ? NULL : ask_verifier;
    to->guide = call->guide == Py_None ? NULL : ask_guide;
    return true;
}

/* The exception that ended the call, without raising it; or None. */
static PyObject *take_error(tune_call *call, ktune_status status)
{
    PyObject **error = call->error;
    if (!error[0] && !status)
        return Py_NewRef(Py_None);
    if (!error[0]) {
        raise_status(status);
        PyErr_Fetch(&error[0], &error[1], &error[2]);
    }
    PyErr_NormalizeException(&error[0], &error[1], &error[2]);
    if (error[2])
        PyException_SetTraceback(error[1], error[2]);
    Py_XDECREF(error[0]);
    Py_XDECREF(error[2]);
    return error[1];
}

/* Gives what was done even after a failure: (the exception or None, the result or None, messages). */
static PyObject *tune(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    tune_call call = {.on_trial = Py_None, .verify = Py_None, .guide = Py_None};
    tune_request request = {.options = {.struct_size = sizeof(ktune_tune_options),
                                        .on_progress = tell_progress,
                                        .log = messages_add,
                                        .context = &call,
                                        .list_reused = 1}};
    ktune_tune_result *result = NULL;
    ktune_status status;
    if (!read_request(arguments, keywords, &request, &call))
        return NULL;
    WITHOUT_GIL(status = ktune_tune(request.kernel, request.sizes.items, request.sizes.count,
                                    &request.options, &result));
    PyObject *error = take_error(&call, status), *messages = messages_take(&call.messages);
    PyObject *answer = Py_BuildValue("NNN", error, messages ? result_to_python(result) : NULL, messages);
    ktune_tune_result_free(result);
    return answer;
}

PyMethodDef tune_functions[] = {
    {"tune", (PyCFunction)(void (*)(void))tune, METH_VARARGS | METH_KEYWORDS, NULL}, {0}};
