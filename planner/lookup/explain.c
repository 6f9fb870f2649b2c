/* Explains where a lookup's answer came from. */
#include <string.h>

#include "base/clock.h"
#include "planner/lookup/lookup.h"

static void compare(const char *field, const char *stored, const char *wanted, text *out)
{
    if (strcmp(stored, wanted) != 0)
        text_format(out, "\n  %s: '%s' there, '%s' here", field, stored, wanted);
}

static void list_differences(const lookup *self, const kernel_instance *instance, const series_key *stored,
                             const char *sizes, text *out)
{
    const lookup_scope *scope = &self->known.scope;
    const series_key *ours = &scope->kernel->key;
    text wanted = {0};
    kernel_print_sizes(scope->kernel, instance->sizes, &wanted);
    compare("sizes", sizes, text_string(&wanted), out);
    text_free(&wanted);
    compare("backend", stored->device.backend, ours->device.backend, out);
    compare("device", stored->device.model, ours->device.model, out);
    compare("architecture", stored->device.architecture, ours->device.architecture, out);
    compare("driver", stored->device.driver, ours->device.driver, out);
    if (stored->device.compute_units != ours->device.compute_units)
        text_format(out, "\n  compute units: %lld there, %lld here", (long long)stored->device.compute_units,
                    (long long)ours->device.compute_units);
    compare("tag", stored->tag, scope->tag ? scope->tag : "", out);
    compare("timing", stored->timing, scope->cold_cache ? "cold" : "warm", out);
    if (!device_key_same_backend(&stored->device, &ours->device))
        return; /* each backend has versions of its own */
    if (strcmp(stored->version, ours->version) != 0)
        text_add(out, "\n  version: the source or its launch differs");
    else if (strcmp(stored->rule, ours->rule) != 0)
        text_add(out, "\n  verification: it was checked under another rule");
}

void lookup_explain(const lookup *self, const kernel_instance *instance, const answer *given, text *out)
{
    const catalog *known = &self->known;
    if (given->from_series) {
        const series_key *stored = &given->from_series->series->key;
        if (given->pooled)
            text_format(out, "the least total slowdown on %zu other device%s; it has the most weight in ",
                        given->pooled, given->pooled == 1 ? "" : "s");
        text_format(out, "the entry of %s%s%s%s", stored->device.model,
                    *given->from_size->row->sizes ? " at " : "", given->from_size->row->sizes,
                    given->from_size->row->partial ? ", whose sweep was cut short" : "");
        list_differences(self, instance, stored, given->from_size->row->sizes, out);
    } else if (given->from_plan) {
        text sizes = {0};
        kernel_print_sizes(instance->kernel, given->from_plan->sizes, &sizes);
        text_format(out,
                    "the plan that was stored for %s%s%s on %.10s, from an analysis of the compiled code; it "
                    "has not been measured",
                    given->from_plan->model, sizes.length ? " at " : "", text_string(&sizes),
                    clock_date_text(given->from_plan->date).text);
        text_free(&sizes);
    } else if (known->series.count) {
        text_add(out, "no stored configuration of this kernel is valid here and not known to fail");
    } else {
        text_format(out, "nothing is stored for the kernel %s%s%s", instance->kernel->key.kernel,
                    *instance->kernel->key.settings ? " with " : "", instance->kernel->key.settings);
        for (size_t i = 0; i < known->table.series.count && i < 3; i++) {
            const ranked_series *series = &known->table.series.items[i];
            if (series->study_count) {
                text_add(out, "\nthat applies; an entry that does not differs in");
                list_differences(self, instance, &series->key, series->studies[0].sizes, out);
            }
        }
    }
    if (given->rejected)
        text_format(out, "\nskipped as invalid or known to fail here: %zu", given->rejected);
    if (given->has_avoided && !given->is_suspect) {
        text_add(out, "\nnot used: ");
        wrong_configs_describe(&known->wrong, instance->kernel, given->avoided, out);
    } else if (!given->from_series && known->wrong.excluded.count) {
        text_format(out, "\nleft out by the model for wrong results: %u, as when ",
                    known->wrong.excluded.count);
        wrong_configs_describe(&known->wrong, instance->kernel, keyset_key(&known->wrong.excluded, 0), out);
    }
}

void lookup_warn_if_suspect(const lookup *self, const answer *given, const logger *log)
{
    if (!given->is_suspect)
        return;
    text where = {0};
    wrong_configs_describe(&self->known.wrong, self->known.scope.kernel, given->chosen.config, &where);
    log_write(log, KTUNE_LOG_WARNING,
              "the plan for %s may give wrong results: %s, and no other candidate is safer. Tune this size "
              "to verify it",
              self->known.scope.kernel->template->name, text_string(&where));
    text_free(&where);
}
