#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/subject.h"

typedef struct printer {
    const kernel_instance *instance;
    bool json;
    size_t printed;
} printer;

static ktune_status print_config(void *context, const uint32_t *config)
{
    printer *out = context;
    json_writer line = {0};
    out->printed++;
    if (out->json)
        write_config(&line, NULL, out->instance->kernel, config);
    else
        system_print(&out->instance->hard, config, &line.out);
    return output_json(&line);
}

static ktune_status print_sample(space *valid, const options *given, printer *out)
{
    int64_t count = 0, seed = 0;
    TRY(option_integer(given, FLAG_SAMPLE, 1, 100000000, &count));
    TRY(option_integer(given, FLAG_SEED, 0, INT64_MAX, &seed));
    random_state random = random_seeded((uint64_t)seed);
    keyset drawn = {.width = out->instance->kernel->parameter_count};
    ktune_status status = space_sample(valid, &random, (size_t)count, &drawn);
    for (uint32_t i = 0; i < drawn.count && !status; i++)
        status = print_config(out, keyset_key(&drawn, i));
    if (!status && drawn.count && drawn.count < count)
        log_write(&terminal_log, KTUNE_LOG_INFO, "%s only %u",
                  space_diagram(valid) ? "there are" : "the solver found", drawn.count);
    keyset_free(&drawn);
    return status;
}

static ktune_status print_count(const space_size *size, const printer *out)
{
    static const char *const kinds[] = {"exact", "estimate", "at least"};
    static const char *const words[] = {"", "about ", "at least "};
    json_writer result = {0};
    if (out->json) {
        json_open_object(&result, NULL);
        write_subject(&result, out->instance);
        json_write_count(&result, "cartesian", size->cartesian);
        json_write_count(&result, "valid", size->valid);
        json_write_boolean(&result, "exact", size->kind == COUNT_EXACT);
        json_write_string(&result, "count", kinds[size->kind]);
        json_close_object(&result);
    } else {
        describe_subject(out->instance, &result.out);
        text_format(&result.out, ": %s%s of %s configurations are valid%s", words[size->kind],
                    number_grouped(size->valid).text, number_grouped(size->cartesian).text,
                    size->kind == COUNT_ESTIMATE ? " (an estimate)" : "");
    }
    return output_json(&result);
}

static ktune_status report(space *valid, const subject *opened, const options *given)
{
    printer out = {&opened->instance, given->counts[FLAG_JSON] > 0, 0};
    bool counts = !given->counts[FLAG_LIST] && !given->counts[FLAG_SAMPLE];
    if (!counts)
        TRY(given->counts[FLAG_LIST] ? space_each(valid, print_config, &out)
                                     : print_sample(valid, given, &out));
    if (out.printed)
        return KTUNE_OK;
    space_size size;
    TRY(space_count(valid, &size));
    if (counts)
        TRY(print_count(&size, &out));
    if (size.valid == 0 && size.kind == COUNT_EXACT)
        return FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid; `ktune explain` tells why");
    return counts && size.valid > 0
               ? KTUNE_OK
               : FAIL(KTUNE_UNDECIDED, "the solver reached its limit before it found a valid configuration");
}

static ktune_status run(subject *opened, options *given)
{
    solver_options solving = {0};
    TRY(option_engine(given, &solving.engine));
    if (given->counts[FLAG_LIST] && given->counts[FLAG_SAMPLE])
        return FAIL(KTUNE_INVALID_ARGUMENT, "give --list or --sample, not both");
    space *valid = NULL;
    ktune_status status = space_open(&opened->instance.hard, &solving, &valid);
    if (!status)
        status = report(valid, opened, given);
    space_close(valid);
    return status;
}

ktune_status command_space(options *given)
{
    return subject_run(given, run);
}
