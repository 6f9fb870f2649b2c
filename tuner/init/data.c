/* The user's data files, which tell their buffers' counts. */
#include "kernels/data/file_set.h"
#include "kernels/data/npy.h"
#include "tuner/init/draft.h"

ktune_status draft_take_file(draft *state, const draft_argument *buffer, const char *path, draft_file *result)
{
    element_type type = buffer->declared.type.element;
    stored_file file;
    TRY(init_refuse_overwriting(state->request, path));
    TRY(file_set_data(state->data_files, path, &file));
    *result = (draft_file){path, draft_path(state, path), file.length / MAXIMUM(type.bytes, 1)};
    if (!npy_is_meant(path, file.data, file.length))
        return KTUNE_OK;
    ktune_status status = npy_count(file.data, file.length, type, &result->count);
    return status ? FAIL_AT(status, "%s: ", path) : KTUNE_OK;
}

static const draft_file *file_of(const draft_argument *buffer)
{
    return buffer->input.path ? &buffer->input : buffer->expected.path ? &buffer->expected : NULL;
}

static bool is_free(const symbol *name, const void *other)
{
    return name != other && name->role == AS_SIZE && !name->is_given && !name->follows && !name->in_kernel;
}

/* Counts rise with their sizes, so the least size that gives enough elements is the only candidate. */
static void solve(const quantity *count, symbol *size, int64_t wanted)
{
    int64_t before = size->number, low = 1, high = INT32_MAX;
    while (low < high) {
        size->number = low + (high - low) / 2;
        if (quantity_estimate(count, INT64_MAX) < wanted)
            low = size->number + 1;
        else
            high = size->number;
    }
    size->number = low;
    if (quantity_estimate(count, -1) == wanted)
        size->has_number = size->is_given = true;
    else
        size->number = before;
}

void draft_fit_sizes(draft *state)
{
    /* One size may leave only one other open in the next buffer. */
    for (int pass = 0; pass < KTUNE_MAX_SIZES; pass++) {
        EACH_ARGUMENT (one, state) {
            symbol *size = file_of(one) ? quantity_find(one->reach, is_free, NULL) : NULL;
            if (size && !quantity_find(one->reach, is_free, size))
                solve(one->reach, size, (int64_t)file_of(one)->count);
        }
    }
}

ktune_status draft_check_files(draft *state)
{
    EACH_ARGUMENT (one, state) {
        int64_t count = one->count.text ? -1 : draft_estimate(state, one->count.value, -1);
        for (int i = 0; i < 2 && count >= 0; i++) {
            const draft_file *file = i ? &one->expected : &one->input;
            if (file->path && file->count != (uint64_t)count)
                return FAIL(
                    KTUNE_INVALID_ARGUMENT,
                    "%s has %llu elements, and the count of %s, %s, is %lld; give the sizes or that count",
                    file->typed, (unsigned long long)file->count, one->name, draft_print(state, one->count),
                    (long long)count);
        }
    }
    return KTUNE_OK;
}
