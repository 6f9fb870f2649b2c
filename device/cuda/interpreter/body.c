#include "device/cuda/interpreter/body.h"

#include <stdlib.h>
#include <string.h>

#include "device/cuda/interpreter/declaration.h"
#include "device/cuda/interpreter/flow.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/operands.h"

enum { MAX_REGISTERS = 1 << 21, MAX_FRAME_BYTES = 1 << 19, MAX_INLINING = 64, MAX_SYMBOLS = 1 << 14 };

typedef struct scope {
    uint32_t parent;
    size_t symbols_before;
} scope;

/* A label stands for an instruction, or for a list of other labels. */
typedef struct label {
    uint32_t instruction;
    ptx_lexer list; /* its first name, if `length` is not 0 */
} label;

typedef struct label_use {
    uint32_t instruction, scope;
    ptx_lexer name;
} label_use;

typedef struct location {
    uint64_t file, line, column;
} location;

typedef struct body_reader {
    ptx_operand_reader reader;
    ptx_function *function;
    ARRAY(scope) scopes;
    uint32_t scope;
    keyset label_names;
    ARRAY(label) labels; /* by number in `label_names` */
    ARRAY(label_use) uses;
    location inlined[MAX_INLINING]; /* the calls that the present line was inlined through, and then itself */
    size_t inlined_count;
    ptx_place place;
} body_reader;

/* ---- Declarations ---- */

static ktune_status add_symbol(body_reader *self, const ptx_lexer *name, uint32_t count, ptx_atom atom)
{
    if (self->reader.symbols.count >= MAX_SYMBOLS)
        return ptx_refuse(name, "fewer declarations");
    return ARRAY_PUSH(&self->reader.symbols, (ptx_symbol){name->text, name->length, count, atom});
}

static ktune_status add_registers(body_reader *self, const ptx_lexer *name, uint32_t count, ptx_atom *first)
{
    first->name = self->function->name_count;
    if ((self->function->name_count += MAXIMUM(count, 1)) > MAX_REGISTERS)
        return ptx_refuse(name, "fewer registers");
    return add_symbol(self, name, count, *first);
}

static ktune_status read_registers(body_reader *self)
{
    ptx_lexer *lexer = &self->reader.lexer;
    ptx_atom first = {.is_predicate = ptx_is(lexer, ".pred")};
    while (lexer->kind == PTX_DIRECTIVE)
        ptx_advance(lexer);
    do {
        ptx_lexer name = *lexer;
        uint64_t count = 0;
        TRY(lexer->kind == PTX_NAME ? (ptx_advance(lexer), KTUNE_OK) : ptx_refuse(lexer, "a name"));
        if (ptx_take(lexer, "<")) {
            TRY(ptx_read_count(lexer, MAX_REGISTERS, &count));
            TRY(ptx_expect(lexer, ">"));
        }
        TRY(add_registers(self, &name, (uint32_t)count, &first));
    } while (ptx_take(lexer, ","));
    return ptx_expect(lexer, ";");
}

static ktune_status add_shared(body_reader *self, ptx_variable variable, const ptx_lexer *name)
{
    ptx_module *module = self->reader.module;
    ptx_atom address;
    if (!(variable.name = arena_copy(&module->memory, name->text, name->length)))
        return KTUNE_NO_MEMORY;
    TRY(ptx_place_shared(module, &variable));
    TRY(ARRAY_PUSH(&module->variables, variable));
    TRY(ptx_constant(module, variable.address, &address));
    return add_symbol(self, name, 0, address);
}

static ktune_status read_variable(body_reader *self, bool is_parameter_of_entry)
{
    ptx_function *function = self->function;
    ptx_variable variable;
    ptx_lexer name;
    TRY(ptx_read_declaration(&self->reader.lexer, &variable, &(const ptx_type *){NULL}, &name));
    if (variable.space == SPACE_SHARED)
        return add_shared(self, variable, &name);
    uint32_t *end = is_parameter_of_entry ? &function->parameter_bytes : &function->frame_bytes;
    size_t alignment = MAXIMUM(variable.alignment, 1),
           offset = (*end + alignment - 1) / alignment * alignment;
    if (variable.space == SPACE_GLOBAL || variable.space == SPACE_CONSTANT ||
        offset + variable.bytes > MAX_FRAME_BYTES)
        return ptx_refuse(&name, "a variable that fits a thread's stack");
    ptx_slot slot = {.offset = (uint32_t)offset, .bytes = (uint32_t)variable.bytes};
    *end = slot.offset + slot.bytes;
    if (is_parameter_of_entry) {
        TRY(ptx_constant(self->reader.module, WINDOW_BASE(WINDOW_PARAMETER) + offset, &slot.address));
        TRY(add_symbol(self, &name, 0, slot.address));
    } else {
        TRY(add_registers(self, &name, 0, &slot.address));
    }
    return ARRAY_PUSH(&function->slots, slot);
}

static ktune_status read_parameters(body_reader *self, uint32_t *count)
{
    ptx_lexer *lexer = &self->reader.lexer;
    if (!ptx_take(lexer, "(") || ptx_take(lexer, ")"))
        return KTUNE_OK;
    do {
        TRY(ptx_is(lexer, ".param") ? read_variable(self, self->function->is_entry)
                                    : ptx_refuse(lexer, ".param"));
        ++*count;
    } while (ptx_take(lexer, ","));
    return ptx_expect(lexer, ")");
}

/* Up to three, and 1 for those that are left out. */
static ktune_status read_extents(ptx_lexer *lexer, uint32_t *extents)
{
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = 1;
        TRY(!axis || ptx_take(lexer, ",") ? ptx_read_count(lexer, 1 << 20, &extent) : KTUNE_OK);
        extents[axis] = (uint32_t)extent;
    }
    return KTUNE_OK;
}

static ktune_status read_launch_directive(ptx_lexer *lexer, ptx_function *function)
{
    uint32_t extents[3];
    if (ptx_take(lexer, ".maxntid") || ptx_take(lexer, ".reqntid")) {
        TRY(read_extents(lexer, extents));
        function->max_threads = MINIMUM((int64_t)extents[0] * extents[1] * extents[2], INT32_MAX);
    } else if (ptx_take(lexer, ".reqnctapercluster")) {
        TRY(read_extents(lexer, function->cluster));
    } else if (ptx_take(lexer, ".maxclusterrank")) {
        TRY(read_extents(lexer, extents));
        function->max_cluster_blocks = extents[0];
    } else {
        function->needs_cluster |= ptx_is(lexer, ".explicitcluster");
        ptx_advance(lexer);
    }
    return KTUNE_OK;
}

static ktune_status read_head(body_reader *self)
{
    ptx_lexer *lexer = &self->reader.lexer;
    ptx_function *function = self->function;
    uint32_t results = 0;
    TRY(read_parameters(self, &results));
    if (results > !function->is_entry)
        return ptx_refuse(lexer, "fewer results");
    function->has_result = results;
    ptx_advance(lexer);
    TRY(read_parameters(self, &function->parameter_count));
    while (lexer->kind != PTX_END && !ptx_is(lexer, "{"))
        TRY(read_launch_directive(lexer, function));
    return ptx_expect(lexer, "{");
}

/* ---- Source lines ---- */

static ktune_status read_location(ptx_lexer *lexer, location *result)
{
    TRY(ptx_read_count(lexer, UINT32_MAX, &result->file));
    TRY(ptx_read_count(lexer, UINT32_MAX, &result->line));
    return ptx_read_count(lexer, UINT32_MAX, &result->column);
}

/* The innermost line that is the user's. */
static void choose_place(body_reader *self)
{
    const ptx_module *module = self->reader.module;
    for (size_t i = self->inlined_count; i--;) {
        for (size_t k = 0; k < module->files.count; k++) {
            const ptx_file *file = &module->files.items[k];
            if (file->number == self->inlined[i].file && self->inlined[i].line && (!file->is_system || !i)) {
                self->place = (ptx_place){file->name, (uint32_t)self->inlined[i].line};
                return;
            }
        }
    }
}

/* A `.loc` names only the call that it was inlined at. The calls above that one are in those before it. */
static ktune_status read_source_line(body_reader *self)
{
    ptx_lexer *lexer = &self->reader.lexer;
    uint32_t line = lexer->line;
    location own, caller;
    size_t kept = 0;
    TRY(read_location(lexer, &own));
    while (lexer->kind != PTX_END && lexer->line == line) {
        if (!ptx_take(lexer, "inlined_at")) {
            ptx_advance(lexer);
            continue;
        }
        TRY(read_location(lexer, &caller));
        for (kept = self->inlined_count;
             kept && memcmp(&self->inlined[kept - 1], &caller, sizeof caller) != 0;)
            kept--;
        if (!kept)
            self->inlined[kept++] = caller;
    }
    self->inlined_count = MINIMUM(kept + 1, MAX_INLINING);
    self->inlined[self->inlined_count - 1] = own;
    choose_place(self);
    return KTUNE_OK;
}

/* ---- Labels ---- */

static hash label_key(const ptx_lexer *name, uint32_t in_scope)
{
    hash key = hash_of_bytes(name->text, name->length);
    key.low ^= in_scope;
    return key;
}

static ktune_status read_label(body_reader *self, const ptx_lexer *name)
{
    ptx_lexer *lexer = &self->reader.lexer;
    label defined = {.instruction = (uint32_t)self->function->code.count};
    if (ptx_is(lexer, ".callprototype") || ptx_is(lexer, ".calltargets")) {
        TRY(add_symbol(self, name, 0, (ptx_atom){0})); /* a call names it, and needs nothing of it */
        return ptx_skip_statement(lexer);
    }
    if (ptx_take(lexer, ".branchtargets")) {
        defined.list = *lexer;
        TRY(ptx_skip_statement(lexer));
    }
    hash key = label_key(name, self->scope);
    if (keyset_has(&self->label_names, &key))
        return ptx_refuse(name, "a new label");
    TRY(ARRAY_PUSH(&self->labels, defined));
    return keyset_add(&self->label_names, &key, NULL);
}

static ktune_status find_label(const body_reader *self, const ptx_lexer *name, uint32_t from,
                               const label **found)
{
    for (; from != PTX_NONE; from = self->scopes.items[from].parent) {
        hash key = label_key(name, from);
        uint32_t number = keyset_find(&self->label_names, &key);
        if (number != KEYSET_ABSENT) {
            *found = &self->labels.items[number];
            return KTUNE_OK;
        }
    }
    return ptx_refuse(name, "a label that is defined");
}

static ktune_status resolve_label(body_reader *self, const label_use *use)
{
    ptx_instruction *branch = &self->function->code.items[use->instruction];
    const label *found = NULL;
    TRY(find_label(self, &use->name, use->scope, &found));
    ptx_lexer next = found->list.length ? found->list : use->name, end = next;
    for (branch->target_count = 1; found->list.length && (ptx_advance(&end), ptx_take(&end, ","));)
        branch->target_count++;
    if (!(branch->targets = ARENA_NEW(&self->reader.module->memory, uint32_t, branch->target_count)))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < branch->target_count; i++) {
        TRY(find_label(self, &next, use->scope, &found));
        branch->targets[i] = found->instruction;
        ptx_advance(&next);
        ptx_advance(&next);
    }
    return KTUNE_OK;
}

/* ---- Instructions ---- */

static ktune_status find_form(ptx_module *module, const char *spelling, size_t length,
                              const ptx_form **result)
{
    hash key = hash_of_bytes(spelling, length);
    uint32_t number = keyset_find(&module->spellings, &key);
    if (number != KEYSET_ABSENT) {
        *result = module->forms.items[number];
        return KTUNE_OK;
    }
    ptx_form *form = ARENA_NEW(&module->memory, ptx_form, 1);
    const char *kept = arena_copy(&module->memory, spelling, length);
    if (!(*result = form) || !kept)
        return KTUNE_NO_MEMORY;
    ptx_form_decode(ptx_instruction_tables, kept, form);
    TRY(ARRAY_PUSH(&module->forms, form));
    return keyset_add(&module->spellings, &key, NULL);
}

static ktune_status add_instruction(body_reader *self, ptx_instruction *made)
{
    ptx_operand_reader *reader = &self->reader;
    arena *memory = &reader->module->memory;
    made->atom_count = reader->atom_count;
    made->operand_count = reader->operand_count;
    made->place = self->place;
    if (!(made->atoms = arena_copy(memory, reader->atoms, reader->atom_count * sizeof *reader->atoms)) ||
        !(made->operands =
              arena_copy(memory, reader->operands, reader->operand_count * sizeof *reader->operands)))
        return KTUNE_NO_MEMORY;
    return ARRAY_PUSH(&self->function->code, *made);
}

/* `name` is the opcode, which the lexer has passed. */
static ktune_status read_instruction(body_reader *self, const ptx_lexer *name, ptx_instruction *made,
                                     ptx_atom guard)
{
    ptx_operand_reader *reader = &self->reader;
    TRY(find_form(reader->module, name->text, name->length, &made->form));
    reader->label.length = reader->unknown.length = reader->atom_count = reader->operand_count = 0;
    TRY(made->form->opcode ? ptx_read_operands(reader, made->form) : ptx_skip_statement(&reader->lexer));
    if (reader->unknown.length)
        TRY(find_form(reader->module, reader->unknown.text, reader->unknown.length, &made->form));
    else if (reader->label.length)
        TRY(ARRAY_PUSH(&self->uses,
                       (label_use){(uint32_t)self->function->code.count, self->scope, reader->label}));
    if (made->has_guard)
        reader->atoms[reader->atom_count++] = guard;
    return add_instruction(self, made);
}

static ktune_status read_statement(body_reader *self)
{
    ptx_lexer *lexer = &self->reader.lexer;
    ptx_instruction made = {.ptx_line = lexer->line};
    ptx_atom guard = {0};
    if (lexer->kind == PTX_DIRECTIVE) {
        if (ptx_take(lexer, ".loc"))
            return read_source_line(self);
        if (ptx_take(lexer, ".reg"))
            return read_registers(self);
        if (ptx_take(lexer, ".pragma"))
            return ptx_skip_statement(lexer);
        TRY(read_variable(self, false));
        return ptx_expect(lexer, ";");
    }
    if (ptx_take(lexer, ";"))
        return KTUNE_OK;
    if ((made.has_guard = ptx_take(lexer, "@"))) {
        made.negates_guard = ptx_take(lexer, "!");
        TRY(ptx_read_atom(&self->reader, ptx_type_named("pred", 4), &guard));
    }
    ptx_lexer name = *lexer;
    if (name.kind != PTX_NAME)
        return ptx_refuse(lexer, "an instruction");
    ptx_advance(lexer);
    return ptx_take(lexer, ":") ? read_label(self, &name) : read_instruction(self, &name, &made, guard);
}

static ktune_status open_scope(body_reader *self)
{
    TRY(ARRAY_PUSH(&self->scopes, (scope){self->scope, self->reader.symbols.count}));
    self->scope = (uint32_t)self->scopes.count - 1;
    return KTUNE_OK;
}

static ktune_status read_all(body_reader *self)
{
    ptx_lexer *lexer = &self->reader.lexer;
    TRY(read_head(self));
    TRY(open_scope(self));
    while (self->scope != PTX_NONE) {
        if (ptx_take(lexer, "}")) {
            self->reader.symbols.count = self->scopes.items[self->scope].symbols_before;
            self->scope = self->scopes.items[self->scope].parent;
        } else {
            TRY(ptx_take(lexer, "{") ? open_scope(self) : read_statement(self));
        }
    }
    ptx_instruction last = {.ptx_line = lexer->line};
    self->reader.atom_count = self->reader.operand_count = 0;
    TRY(find_form(self->reader.module, "ret", 3, &last.form));
    TRY(add_instruction(self, &last));
    for (size_t i = 0; i < self->uses.count; i++)
        TRY(resolve_label(self, &self->uses.items[i]));
    return ptx_analyse_flow(self->function, &self->reader.module->memory);
}

ktune_status ptx_read_body(ptx_module *module, ptx_function *function)
{
    body_reader self = {
        .reader = {.module = module, .lexer = ptx_lexer_at(function->text, function->text_line)},
        .function = function,
        .scope = PTX_NONE,
        .label_names.width = HASH_WORDS};
    function->name_count = 1;
    function->slots.count = function->code.count = function->blocks.count = function->loops.count = 0;
    function->parameter_count = function->parameter_bytes = function->frame_bytes = 0;
    ktune_status status = read_all(&self);
    function->is_parsed = !status;
    free(self.reader.symbols.items);
    free(self.scopes.items);
    free(self.labels.items);
    free(self.uses.items);
    keyset_free(&self.label_names);
    return status;
}
