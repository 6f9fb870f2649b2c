#include "cli/run_findings.h"

#include <string.h>

#include "cli/output.h"

static bool has_finding(const interpreted_run *run, const finding *wanted)
{
    for (const finding *own = run->found.items; own < run->found.items + run->found.count; own++)
        if (own->kind == wanted->kind && own->place.line == wanted->place.line &&
            strcmp(own->place.file, wanted->place.file) == 0)
            return true;
    return false;
}

/* As --problem takes them. */
static void print_sizes(const kernel_template *template, const interpreted_run *run, text *out)
{
    for (uint32_t i = 0; i < template->size_count; i++)
        text_format(out, "%s%s=%lld", i ? "," : " at ", template->sizes[i].name, (long long)run->sizes[i]);
}

static void print_run(const kernel_instance *instance, const interpreted_run *run, size_t others, text *out)
{
    const kernel_template *template = instance->kernel->template;
    text_add(out, template->parameter_count ? "\n    with " : "\n    with no parameters");
    system_print(&instance->hard, run->config, out);
    print_sizes(template, run, out);
    if (others)
        text_format(out, "\n    and with %zu more of the sample", others);
    text_add(out, "\n");
}

/* Each once, with the first configuration that has it. */
static size_t print_findings(const kernel_instance *instance, const run_check *checked, text *out)
{
    size_t faulty = 0;
    for (size_t i = 0; i < checked->count; i++) {
        const interpreted_run *run = &checked->runs[i];
        faulty += run->found.count > 0;
        for (const finding *own = run->found.items; own < run->found.items + run->found.count; own++) {
            size_t before = 0, after = 0;
            for (size_t k = 0; k < checked->count; k++)
                *(k < i ? &before : &after) += k != i && has_finding(&checked->runs[k], own);
            if (before)
                continue;
            if (own->place.line)
                text_format(out, "%s:%u: ", own->place.file, own->place.line);
            text_format(out, "%s: %s", finding_names[own->kind], own->message);
            print_run(instance, run, after, out);
        }
    }
    return faulty;
}

static void print_incomplete(const kernel_instance *instance, const run_check *checked, size_t *counts,
                             text *out)
{
    static const char *const words[RUN_EXTENT_COUNT] = {NULL,
                                                        "outputs not compared",
                                                        "run in part",
                                                        "undecided",
                                                        "not run, as it does not compile",
                                                        "not run, as it does not fit the device"};
    const interpreted_run *first[RUN_EXTENT_COUNT] = {0};
    for (const interpreted_run *run = checked->runs; run < checked->runs + checked->count; run++)
        if (!counts[run->extent]++)
            first[run->extent] = run;
    for (run_extent extent = RUN_UNCOMPARED; extent < RUN_EXTENT_COUNT; extent++) {
        if (!first[extent])
            continue;
        const char *reason = text_string(&first[extent]->reason);
        text_format(out, "%s: %.*s", words[extent], (int)strcspn(reason, "\n"), reason);
        print_run(instance, first[extent], counts[extent] - 1, out);
    }
}

void run_findings_print(const kernel_instance *instance, const run_check *checked, text *out)
{
    size_t counts[RUN_EXTENT_COUNT] = {0}, faulty = print_findings(instance, checked, out);
    print_incomplete(instance, checked, counts, out);
    bool is_alone =
        checked->count == 1 && memcmp(checked->runs->config, checked->baseline,
                                      instance->kernel->parameter_count * sizeof *checked->baseline) == 0;
    if (checked->has_baseline && is_alone) {
        text_add(out,
                 "The template does not say what the outputs should be, so their values were not checked.\n");
    } else if (checked->has_baseline && counts[RUN_COMPLETE]) {
        text_add(out, "The template does not say what the outputs should be, so they were compared with "
                      "those of the default configuration");
        text_add(out, instance->kernel->parameter_count ? ", " : "");
        system_print(&instance->hard, checked->baseline, out);
        text_add(out, ".\n");
    }
    size_t ran = counts[RUN_COMPLETE] + counts[RUN_UNCOMPARED] + counts[RUN_PARTIAL];
    text_format(out, "%zu of %zu configuration%s ran in the interpreter, as for %s", ran, checked->count,
                checked->count == 1 ? "" : "s", instance->kernel->device.properties.name);
    if (checked->count && memcmp(checked->runs->sizes, instance->sizes, sizeof instance->sizes) != 0) {
        text_add(out, checked->count == 1 ? "," : ", the first");
        print_sizes(instance->kernel->template, checked->runs, out);
    }
    if (faulty)
        text_format(out, ": %zu with findings.\n", faulty);
    else
        text_add(out, ran ? ": no findings.\n" : ".\n");
}

static void write_run(const bound_kernel *kernel, const interpreted_run *run, json_writer *json)
{
    json_open_object(json, NULL);
    write_config(json, "config", kernel, run->config);
    json_open_object(json, "problem");
    for (uint32_t i = 0; i < kernel->template->size_count; i++)
        json_write_integer(json, kernel->template->sizes[i].name, run->sizes[i]);
    json_close_object(json);
    json_write_string(json, "extent", run_extent_names[run->extent]);
    json_write_string(json, "reason", run->reason.data);
    json_open_list(json, "findings");
    for (const finding *own = run->found.items; own < run->found.items + run->found.count; own++) {
        json_open_object(json, NULL);
        json_write_string(json, "kind", finding_names[own->kind]);
        if (own->place.line) {
            json_write_string(json, "file", own->place.file);
            json_write_integer(json, "line", own->place.line);
        }
        json_write_string(json, "message", own->message);
        json_close_object(json);
    }
    json_close_list(json);
    json_close_object(json);
}

void run_findings_write(const kernel_instance *instance, const run_check *checked, json_writer *json)
{
    json_open_object(json, "run");
    json_write_string(json, "device_name", instance->kernel->device.properties.name);
    json_write_boolean(json, "passed", run_check_passes(checked));
    if (checked->has_baseline)
        write_config(json, "compared_with", instance->kernel, checked->baseline);
    json_open_list(json, "configurations");
    for (size_t i = 0; i < checked->count; i++)
        write_run(instance->kernel, &checked->runs[i], json);
    json_close_list(json);
    json_close_object(json);
}
