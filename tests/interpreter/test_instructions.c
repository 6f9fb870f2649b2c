/* usage: test_instructions FOLDER [DEVICE]
 *
 * Runs the fragments of instructions.txt in the interpreter. With a device of sm_90 or later, it compares the
 * results with that device's, and shows where they differ. Without one, it compares them with
 * instructions.hashes, which only pins what the interpreter gave before; tests/e2e/test_interpreter.py has
 * independent results. Either way it prints a new list of hashes. The device `print` prints the PTX. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/random.h"
#include "device/cuda/binary.h"
#include "device/cuda/interpreter/numbers.h"
#include "device/device.h"
#include "device/interpreter.h"

enum { BLOCKS = 32, THREADS = 32 * BLOCKS, MAX_GROUPS = 16, SHOWN = 6 };

typedef struct inputs {
    uint64_t wide[3], w[8];
    uint32_t words[3], halves[3], n[2], x, truths, h[8], g[8], q[8], u[8], s[8], i[8];
} inputs;

typedef struct outputs {
    uint32_t own[8];
    uint64_t d64, f64, p[4];
    uint32_t d16, d32, f32, predicates, o[8];
} outputs;

static void require(ktune_status status, const char *what)
{
    if (!status)
        return;
    fprintf(stderr, "%s: %s\n", what, error_message());
    exit(1);
}

/* ---- Inputs ---- */

static uint64_t encode(const char *type, double number)
{
    return real_encode(ptx_type_named(type, strlen(type)), number, ROUND_NEAREST, false);
}

static uint64_t edge_case(random_state *random, unsigned bits)
{
    static const double reals[] = {0,     1,     0.5,    1.5,    2.5,    255.5,  448,     470,
                                   65504, 65520, 0x1p31, 0x1p32, 0x1p63, 0x1p64, INFINITY};
    const char *type = bits == 64 ? "f64" : bits == 32 ? "f32" : random_below(random, 2) ? "f16" : "bf16";
    uint64_t sign = random_below(random, 2) << (bits - 1), kind = random_below(random, 8),
             drawn = random_next(random);
    switch (kind) {
    case 0:
        return sign | encode(type, reals[drawn % COUNT_OF(reals)]);
    case 1:
        return sign + drawn % 5 - 2;
    case 2:
        return sign | (drawn & low_bits(bits)) >> random_below(random, bits);
    case 3:
        return drawn % 600 - 300;
    case 4:
        return drawn;
    default:
        return sign | encode(type, ldexp(random_unit(random),
                                         (int)(drawn % (kind == 5 ? 70 : 8)) - (kind == 5 ? 30 : 2)));
    }
}

static uint32_t small_numbers(random_state *random, const char *type, unsigned bits)
{
    uint32_t packed = 0;
    for (unsigned shift = 0; shift < 32; shift += bits)
        packed |= (uint32_t)encode(type, (double)random_below(random, 7) - 3) << shift;
    return packed;
}

static void make_inputs(inputs *all)
{
    random_state random = random_seeded(1);
    for (inputs *own = all; own < all + THREADS; own++) {
        bool are_equal = random_below(&random, 8) == 0;
        for (int k = 0; k < 3; k++) {
            own->wide[k] = k == 1 && are_equal ? own->wide[0] : edge_case(&random, 64);
            uint64_t low = edge_case(&random, 16) & 0xffff, pair = edge_case(&random, 16) << 16 | low;
            own->words[k] = (uint32_t)(k == 1 && are_equal ? own->words[0]
                                       : (own - all) % 4   ? edge_case(&random, 32)
                                                           : pair);
            own->halves[k] = (uint32_t)(k == 1 && are_equal ? own->halves[0] : low);
        }
        for (int k = 0; k < 2; k++)
            own->n[k] = (uint32_t)random_below(&random, 71);
        own->x = (uint32_t)encode("f32", 8 * random_unit(&random) - 4);
        own->truths = (uint32_t)((own - all) / 32 % 8 < 2 ? (uint64_t)(own - all) / 32 % 2 * 7
                                                          : random_below(&random, 8));
        for (int k = 0; k < 8; k++) {
            own->w[k] = encode("f64", (double)random_below(&random, 7) - 3);
            own->h[k] = small_numbers(&random, "f16", 16);
            own->g[k] = small_numbers(&random, "bf16", 16);
            own->q[k] = small_numbers(&random, "e4m3", 8);
            own->u[k] = small_numbers(&random, "e5m2", 8);
            own->s[k] = small_numbers(&random, "f32", 32);
            own->i[k] = (uint32_t)random_next(&random);
        }
    }
}

/* ---- Kernels ---- */

/* A register, or `count` that are numbered, and where it is in `inputs` or `outputs`. */
typedef struct variable_row {
    const char *name;
    unsigned bits, count;
    size_t offset;
} variable_row;

/* clang-format off */
#define IN(member) offsetof(inputs, member)
#define OUT(member) offsetof(outputs, member)
static const variable_row read_rows[] = {
    {"a64", 64, 0, IN(wide[0])}, {"b64", 64, 0, IN(wide[1])}, {"c64", 64, 0, IN(wide[2])},
    {"a32", 32, 0, IN(words[0])}, {"b32", 32, 0, IN(words[1])}, {"c32", 32, 0, IN(words[2])},
    {"a16", 16, 0, IN(halves[0])}, {"b16", 16, 0, IN(halves[1])}, {"c16", 16, 0, IN(halves[2])},
    {"n1", 32, 0, IN(n[0])}, {"n2", 32, 0, IN(n[1])}, {"x", 32, 0, IN(x)}, {"truths", 32, 0, IN(truths)},
    {"w", 64, 8, IN(w)}, {"h", 32, 8, IN(h)}, {"g", 32, 8, IN(g)}, {"q", 32, 8, IN(q)}, {"u", 32, 8, IN(u)},
    {"s", 32, 8, IN(s)}, {"i", 32, 8, IN(i)}, {0}};
static const variable_row written_rows[] = {
    {"d64", 64, 0, OUT(d64)}, {"f64", 64, 0, OUT(f64)}, {"p", 64, 4, OUT(p)}, {"d16", 16, 0, OUT(d16)},
    {"d32", 32, 0, OUT(d32)}, {"f32", 32, 0, OUT(f32)}, {"results", 32, 0, OUT(predicates)}, {"o", 32, 8, OUT(o)}, {0}};
/* clang-format on */

typedef enum row_use { USE_LOAD, USE_ZERO, USE_STORE } row_use;

static void write_rows(const variable_row *rows, row_use use, text *out)
{
    for (const variable_row *row = rows; row->name; row++) {
        for (unsigned k = 0; k < MAXIMUM(row->count, 1); k++) {
            char name[16];
            size_t offset = row->offset + k * row->bits / 8;
            snprintf(name, sizeof name, "%s%.*u", row->name, row->count > 0, k);
            if (use == USE_STORE)
                text_format(out, "st.global.b%u [own+%zu], %s;\n", row->bits, offset, name);
            else if (use == USE_LOAD)
                text_format(out, ".reg .b%u %s; ld.global.b%u %s, [from+%zu];\n", row->bits, name, row->bits,
                            name, offset);
            else
                text_format(out, ".reg .b%u %s; mov.b%u %s, 0;\n", row->bits, name, row->bits, name);
        }
    }
}

static void write_kernel(const char *fragment, text *out)
{
    text_format(out,
                ".version 8.5\n.target sm_90\n.address_size 64\n"
                ".visible .entry k(.param .u64 inputs, .param .u64 outputs)\n{\n"
                ".shared .align 32 .b8 tile[1024];\n.reg .b64 from, own;\n.reg .b32 lane, mine;\n"
                ".reg .pred pa, pb, pc, pd, pe;\nld.param.u64 from, [inputs]; ld.param.u64 own, [outputs];\n"
                "mov.u32 lane, %%tid.x; mov.u32 mine, %%ctaid.x; mad.lo.u32 mine, mine, 32, lane;\n"
                "mad.wide.u32 from, mine, %zu, from; mad.wide.u32 own, mine, %zu, own;\n"
                "mov.u32 mine, tile; mad.lo.u32 mine, lane, 32, mine;\n",
                sizeof(inputs), sizeof(outputs));
    write_rows(read_rows, USE_LOAD, out);
    write_rows(written_rows, USE_ZERO, out);
    for (int k = 0; k < 8; k++)
        text_format(out, "st.global.b32 [own+%d], i%d; st.shared.b32 [mine+%d], i%d;\n", 4 * k, k, 4 * k, k);
    for (int k = 0; k < 3; k++)
        text_format(out, "and.b32 results, truths, %d; setp.ne.b32 p%c, results, 0;\n", 1 << k, 'a' + k);
    text_format(out,
                "setp.ne.b32 pd, 0, 0; setp.ne.b32 pe, 0, 0; membar.gl; bar.sync 0;\n%s\n"
                "selp.b32 results, 1, 0, pd; @pe add.u32 results, results, 2;\n",
                fragment);
    write_rows(written_rows, USE_STORE, out);
    text_add(out, "ret;\n}\n");
}

typedef struct target {
    const backend *driver;
    const device_properties *properties;
    backend_session *session;
    device_buffer buffers[2];
} target;

static target open_target(const backend *driver, const device_info *device, const inputs *given)
{
    target self = {driver, &device->properties, NULL, {{0}}};
    require(driver->open(device->index, &self.session), "open");
    require(driver->allocate(self.session, THREADS * sizeof *given, &self.buffers[0]), "allocate");
    require(driver->allocate(self.session, THREADS * sizeof(outputs), &self.buffers[1]), "allocate");
    require(driver->write(self.session, self.buffers[0], 0, given, THREADS * sizeof *given), "write");
    return self;
}

static void run(target *self, const char *fragment, outputs *results)
{
    text ptx = {0}, binary = {0};
    backend_function *function = NULL;
    launch_argument arguments[] = {{ARGUMENT_BUFFER, &self->buffers[0], 8},
                                   {ARGUMENT_BUFFER, &self->buffers[1], 8}};
    launch_description shape = {.grid = (uint32_t[]){BLOCKS, 1, 1}, (uint32_t[]){32, 1, 1}, arguments, 2};
    void *queue = self->driver->queue(self->session);
    write_kernel(fragment, &ptx);
    text_append(&binary, &(kernel_usage){0}, sizeof(kernel_usage));
    text_append(&binary, "k", 2);
    require(cuda_binary_finish(&binary, text_string(&ptx)), fragment);
    require(self->driver->load(self->session, self->properties, &(compile_request){0}, &binary, &function,
                               &(kernel_usage){0}),
            fragment);
    require(self->driver->fill(self->session, queue, self->buffers[1], 0, THREADS * sizeof *results),
            fragment);
    require(self->driver->launch(self->session, queue, function, &shape), fragment);
    require(self->driver->read(self->session, self->buffers[1], 0, results, THREADS * sizeof *results),
            fragment);
    self->driver->unload(self->session, function);
    for (outputs *own = results; own < results + THREADS; own++) {
        memset(own->own, 0, sizeof own->own);
        own->f32 = (uint32_t)bits_of_float(float_of(own->f32));
        own->f64 = (own->f64 & INT64_MAX) > 0x7ff0000000000000 ? INT64_MAX : own->f64;
    }
    text_free(&ptx);
    text_free(&binary);
}

/* ---- Comparing ---- */

typedef struct session {
    inputs given[THREADS];
    outputs ours[THREADS], theirs[THREADS];
    target interpreted, real;
    bool prints;
    const char *recorded;
    size_t count, failures;
} session;

/* Of an approximation, only the mean magnitude is recorded, to a few digits. */
static void summarise(const outputs *results, bool is_approximate, char summary[static 24])
{
    double sum = 0;
    for (int i = 0; i < THREADS; i++)
        sum += isfinite(float_of(results[i].f32)) ? atan((double)float_of(results[i].f32)) * (1 + i % 3) : 0;
    if (is_approximate)
        snprintf(summary, 24, "%.5f", sum / THREADS);
    else
        snprintf(summary, 24, "%.10s", hash_hex(hash_of_bytes(results, THREADS * sizeof *results)).text);
}

static size_t show_differences(const session *self, bool is_approximate)
{
    size_t differing = 0;
    for (int i = 0; i < THREADS; i++) {
        const inputs *in = &self->given[i];
        const outputs *ours = &self->ours[i], *theirs = &self->theirs[i];
        float own = float_of(ours->f32), real = float_of(theirs->f32);
        if (memcmp(ours, theirs, sizeof *ours) == 0 ||
            (is_approximate && fabsf(own - real) <= 1e-3F * fmaxf(fabsf(real), 0.01F)) || ++differing > SHOWN)
            continue;
        fprintf(stderr, "  thread %d: 16 %x %x %x; 32 %x %x %x; 64 %llx %llx %llx; n %u %u; x %x:", i,
                in->halves[0] & 0xffff, in->halves[1] & 0xffff, in->halves[2] & 0xffff, in->words[0],
                in->words[1], in->words[2], (unsigned long long)in->wide[0], (unsigned long long)in->wide[1],
                (unsigned long long)in->wide[2], in->n[0], in->n[1], in->x);
        for (const variable_row *row = written_rows; row->name; row++) {
            for (size_t k = 0; k < MAXIMUM(row->count, 1); k++) {
                unsigned long long left = 0, right = 0;
                memcpy(&left, (const char *)ours + row->offset + k * row->bits / 8, row->bits / 8);
                memcpy(&right, (const char *)theirs + row->offset + k * row->bits / 8, row->bits / 8);
                if (left != right)
                    fprintf(stderr, " %s[%zu] is %llx, not %llx;", row->name, k, left, right);
            }
        }
        fputc('\n', stderr);
    }
    return differing;
}

static void test_fragment(session *self, const char *fragment)
{
    bool is_approximate = *fragment == '~', agrees = false;
    char summary[24], key[16];
    snprintf(key, sizeof key, "%.10s ", hash_hex(hash_of_string(fragment)).text + 22);
    self->count++;
    if (self->prints) {
        text ptx = {0};
        write_kernel(fragment + is_approximate, &ptx);
        printf("%s\f", text_string(&ptx));
        text_free(&ptx);
        return;
    }
    run(&self->interpreted, fragment + is_approximate, self->ours);
    if (self->real.driver) {
        run(&self->real, fragment + is_approximate, self->theirs);
        summarise(self->theirs, is_approximate, summary);
        printf("%s%s\n", key, summary);
        agrees = !show_differences(self, is_approximate);
    } else {
        const char *line = strstr(self->recorded, key), *wanted = line ? line + strlen(key) : "absent";
        summarise(self->ours, is_approximate, summary);
        printf("%s%s\n", key, summary);
        agrees = is_approximate ? line && fabs(strtod(wanted, NULL) - strtod(summary, NULL)) < 1e-4
                                : strncmp(wanted, summary, strlen(summary)) == 0;
    }
    if (!agrees)
        fprintf(stderr, "differs: %s\n", fragment);
    self->failures += !agrees;
}

/* `chosen` has, for each number, the alternative that was taken, plus one. */
static void expand(session *self, text *done, const char *rest, const int *chosen)
{
    size_t before = done->length, plain = strcspn(rest, "<\n");
    text_append(done, rest, plain);
    rest += plain;
    if (*rest != '<')
        test_fragment(self, text_string(done));
    int group = *rest == '<' && rest[1] >= '1' && rest[1] <= '9' && rest[2] == ':' ? rest[1] - '0' : 0,
        number = 1;
    size_t length = done->length;
    for (const char *at = rest + (group ? 2 : 0); *rest == '<' && *at != '>'; number++) {
        int own[MAX_GROUPS];
        size_t width = strcspn(++at, "|>");
        memcpy(own, chosen, sizeof own);
        own[group] = group ? number : 0;
        text_truncate(done, length);
        text_append(done, at, width);
        at += width;
        if (!chosen[group] || chosen[group] == number)
            expand(self, done, strchr(at, '>') + 1, own);
    }
    text_truncate(done, before);
}

static void read_file_in(const char *folder, const char *name, text *content)
{
    text path = {0};
    text_format(&path, "%s/%s", folder, name);
    require(file_read(text_string(&path), 1 << 20, content), name);
    text_free(&path);
}

int main(int count, char **words)
{
    static session self;
    static device_info device;
    text fragments = {0}, recorded = {0}, done = {0};
    if (count < 2)
        return 2;
    self.prints = count > 2 && strcmp(words[2], "print") == 0;
    make_inputs(self.given);
    require(device_open(count > 2 && !self.prints ? words[2] : "profile:h100", &device), "open the device");
    if (device.properties.compute_capability < 90)
        return 77;
    self.interpreted = open_target(device.backend->interpreter->backend, &device, self.given);
    if (device.kind == DEVICE_PRESENT)
        self.real = open_target(device.backend, &device, self.given);
    read_file_in(words[1], "instructions.txt", &fragments);
    read_file_in(words[1], "instructions.hashes", &recorded);
    self.recorded = text_string(&recorded);
    for (const char *line = text_string(&fragments); *line; line += strcspn(line, "\n") + 1)
        if (*line != '#' && *line != '\n')
            expand(&self, &done, line, (int[MAX_GROUPS]){0});
    fprintf(stderr, "%zu of %zu fragments agree\n", self.count - self.failures, self.count);
    self.interpreted.driver->close(self.interpreted.session);
    text_free(&fragments);
    text_free(&recorded);
    text_free(&done);
    return self.failures > 0;
}
