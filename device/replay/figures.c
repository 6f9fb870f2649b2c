#include "device/replay/figures.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/name.h"
#include "base/number.h"

/* By preference. The first OWN_NAMES are ktune's; Kernel Tuner's observers and KTT give the others. */
static const char *const energy_names[] = {"energy",      "energy_j",         "nvml_energy",
                                           "ps_energy",   "tegra_energy",     "amdsmi_energy",
                                           "rocm_energy", "EnergyConsumption"};
enum { OWN_NAMES = 2 };

/* What tuners write of their own running, and what the template gives. */
static const char *const not_figures[] = {
    "time", "compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time", "work",
    NULL};

static size_t energy_preference(const char *name)
{
    size_t place = 0;
    while (place < COUNT_OF(energy_names) && strcasecmp(name, energy_names[place]) != 0)
        place++;
    return place;
}

bool figures_name_is_energy(const char *name)
{
    return energy_preference(name) < COUNT_OF(energy_names);
}

/* NaN for what is no unit of energy. */
static double joules_per(const char *unit)
{
    static const struct {
        const char *symbol;
        double joules;
    } units[] = {{"", 1},     {"J", 1},     {"joule", 1}, {"joules", 1},     {"Joule", 1},      {"Joules", 1},
                 {"kJ", 1e3}, {"mJ", 1e-3}, {"uJ", 1e-6}, {"\u00b5J", 1e-6}, {"\u03bcJ", 1e-6}, {"nJ", 1e-9}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].symbol) == 0)
            return units[i].joules;
    return NAN;
}

typedef struct collector {
    recorded_figures *out;
    size_t preference; /* of the energy so far */
} collector;

static ktune_status take_figure(collector *state, recorded_figure found)
{
    if (!found.name || !*found.name || isnan(found.amount) || name_find(found.name, not_figures, &(int){0}))
        return KTUNE_OK;
    /* An error below zero is a logarithm, and so another measure. */
    if (strcasecmp(found.name, "error") == 0 && found.amount >= 0) {
        state->out->error = found.amount;
        return KTUNE_OK;
    }
    size_t preference = energy_preference(found.name);
    double joules = found.amount * joules_per(found.unit);
    if (preference < state->preference && joules > 0 && isfinite(joules)) {
        state->preference = preference;
        state->out->energy_j = joules;
        if (preference < OWN_NAMES)
            return KTUNE_OK;
    }
    return ARRAY_PUSH(&state->out->others, found);
}

/* As for a time, the value may be a list to be averaged, or a string in which a unit follows the number. */
static recorded_figure read_measurement(const cJSON *measurement)
{
    const cJSON *figure = json_member(measurement, "value");
    const char *unit = json_string(measurement, "unit"), *written = cJSON_GetStringValue(figure),
               *rest = written;
    recorded_figure found = {json_string(measurement, "name"), unit ? unit : "", NAN};
    if (cJSON_IsNumber(figure) || cJSON_IsArray(figure))
        found.amount = cJSON_IsNumber(figure) ? figure->valuedouble : result_mean(figure);
    double leading = written ? number_parse(written, &rest) : NAN;
    if (rest != written && (!*rest || *rest == ' ' || !isnan(joules_per(rest)))) {
        found.amount = leading;
        found.unit = *rest ? rest + strspn(rest, " ") : found.unit;
    }
    return found;
}

static ktune_status read_t4(collector *state, const recorded_result *result)
{
    JSON_EACH (item, json_member(result->document->root, "measurements"))
        if (item != result->timed)
            TRY(take_figure(state, read_measurement(item)));
    return KTUNE_OK;
}

static ktune_status read_cache(collector *state, const recorded_result *result)
{
    JSON_EACH (item, result->document->root)
        if (cJSON_IsNumber(item) && !json_member(result->listed, item->string))
            TRY(take_figure(state, (recorded_figure){item->string, "", item->valuedouble}));
    return KTUNE_OK;
}

/* KTT gives the energy of each kernel that a configuration launches. */
static ktune_status read_ktt(collector *state, const recorded_result *result)
{
    double joules = 0;
    JSON_EACH (launch, json_member(result->document->root, "ComputationResults"))
        joules += cJSON_GetNumberValue(json_member(launch, "EnergyConsumption"));
    return joules > 0 ? take_figure(state, (recorded_figure){"energy", "J", joules}) : KTUNE_OK;
}

ktune_status figures_read(const recorded_result *result, recorded_figures *figures)
{
    static ktune_status (*const readers[])(collector *, const recorded_result *) = {
        [RECORDING_T4] = read_t4, [RECORDING_CACHE] = read_cache, [RECORDING_KTT] = read_ktt};
    figures->energy_j = figures->error = NAN;
    figures->others.count = 0;
    return readers[result->format](&(collector){figures, COUNT_OF(energy_names)}, result);
}
