#include "planner/analysis/bound.h"

#include <math.h>

#include "base/file.h"
#include "base/number.h"

static const double NOTABLE_SHARE = 0.2; /* of its own resource */

static void add_place(const char *before, const source_place *place, text *out)
{
    if (place->line)
        text_format(out, "%s line %u of %s", before, place->line, file_base_name(place->file));
}

static bool is_notable(const launch_counts *counts, waste_kind kind)
{
    static const demand within[] = {[WASTE_BANK_CONFLICT] = DEMAND_SHARED,
                                    [WASTE_UNCOALESCED] = DEMAND_L1,
                                    [WASTE_LOCAL_MEMORY] = DEMAND_L1,
                                    [WASTE_DIVERGENCE] = DEMAND_ISSUE};
    double amount = counts->wastes[kind].amount;
    /* A stray access among a million instructions is not, although it is all that uses its resource. */
    return amount > NOTABLE_SHARE * counts->of[within[kind]] && amount > counts->of[DEMAND_ISSUE] / 100;
}

static void describe_waste(const launch_counts *counts, waste_kind kind, text *out)
{
    const hot_spot *spot = &counts->wastes[kind];
    if (kind == WASTE_BANK_CONFLICT)
        text_format(out, "%.0f-way bank conflict", ceil(spot->degree));
    else if (kind == WASTE_UNCOALESCED)
        text_add(out, "uncoalesced access");
    else if (kind == WASTE_LOCAL_MEMORY)
        text_add(out, "an array in local memory");
    else
        text_format(out, "only %.0f of 32 lanes are active", spot->degree);
    add_place(" at", &spot->place, out);
    if (kind == WASTE_UNCOALESCED)
        text_format(out, ", with %.0f sectors for a warp where %.0f would do", spot->degree, spot->ideal);
}

/* The waste that explains the bound; else WASTE_KIND_COUNT. */
static waste_kind cause_of(resource_id bound, const launch_counts *counts)
{
    if (bound == RESOURCE_SHARED_MEMORY)
        return is_notable(counts, WASTE_BANK_CONFLICT) ? WASTE_BANK_CONFLICT : WASTE_KIND_COUNT;
    if (bound != RESOURCE_CACHED_LOADS && bound != RESOURCE_L2_CACHE && bound != RESOURCE_LOAD_STORE)
        return WASTE_KIND_COUNT;
    return is_notable(counts, WASTE_UNCOALESCED)    ? WASTE_UNCOALESCED
           : is_notable(counts, WASTE_LOCAL_MEMORY) ? WASTE_LOCAL_MEMORY
                                                    : WASTE_KIND_COUNT;
}

static void describe_latency(const struct stage_forecast *stage, const launch_counts *counts, text *out)
{
    double blocks = (double)stage->cost.resident.blocks * fmin(stage->cost.waves, 1);
    double warps = ceil(blocks) * ceil((double)stage->load.threads / 32);
    text_format(out, ": %.0f warp%s per unit cannot hide ", warps, warps == 1 ? "" : "s");
    if (counts->wastes[WASTE_WAITING].amount <= 0 || counts->chain.cycles > 300 * counts->chain.misses) {
        text_add(out, "its chain of dependent instructions");
        return;
    }
    text_add(out, "its loads");
    add_place(" at", &counts->wastes[WASTE_WAITING].place, out);
}

void bound_describe(const struct stage_forecast *stage, const launch_counts *counts, text *out)
{
    const resource *row = &resources[stage->bound];
    waste_kind cause = cause_of(stage->bound, counts);
    text_add(out, row->words);
    if (cause != WASTE_KIND_COUNT) {
        text_add(out, ": ");
        describe_waste(counts, cause, out);
    } else if (stage->bound == RESOURCE_GLOBAL_MEMORY) {
        text_format(out, ": it moves %s MB", number_rounded(counts->memory_bytes / 1e6, 4).text);
    } else if (stage->bound == RESOURCE_SPILLS) {
        text_format(out, ": %lld bytes for each thread", (long long)stage->load.spill_bytes);
    } else if (stage->bound == RESOURCE_LATENCY) {
        describe_latency(stage, counts, out);
    } else if (row->counted != DEMAND_COUNT) {
        add_place(", most of all at", &counts->busiest[row->counted].place, out);
    }
}

void bound_list_wastes(const struct stage_forecast *stage, const launch_counts *counts, const char *separator,
                       text *out)
{
    for (waste_kind kind = 0; kind < WASTE_WAITING; kind++) {
        if (kind == cause_of(stage->bound, counts) || !is_notable(counts, kind))
            continue;
        text_add(out, separator);
        describe_waste(counts, kind, out);
    }
    if (stage->cost.waves * (double)stage->cost.resident.blocks < 0.5 && stage->bound != RESOURCE_LAUNCH)
        text_format(out, "%sits %s blocks leave most units idle", separator,
                    number_grouped(stage->load.blocks).text);
    if (counts->is_cut_short)
        text_format(out,
                    "%sa loop whose end depends on other threads or on the data was left early, so it may "
                    "take longer",
                    separator);
}
