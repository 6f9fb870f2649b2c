#include "tuner/report/page.h"

#include <string.h>

#include "base/name.h"
#include "db/store/facts.h"
#include "kernels/data/file_set.h"

extern const stored_file page_files[]; /* generated from page/; the first is the HTML, the last has no path */

static void add_files(const char *suffix, const char *element, const char *nonce, text *out)
{
    for (const stored_file *file = page_files; file->path; file++)
        if (name_ends_with(file->path, suffix))
            text_format(out, "<%s nonce=\"%s\">\n%s</%s>\n", element, nonce, file->data, element);
}

/* JSON has "<" only inside strings. Without any, no text can end the element or open a comment. */
static void add_data(const char *data, text *out)
{
    for (const char *mark; (mark = strchr(data, '<')); data = mark + 1) {
        text_append(out, data, (size_t)(mark - data));
        text_add(out, "\\u003c");
    }
    text_add(out, data);
}

ktune_status page_write(const char *data, text *out)
{
    stamp made;
    TRY(stamp_now(&made));
    hash_text nonce = hash_hex(made.id);
    const char *rest = page_files[0].data;
    for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
        text_append(out, rest, (size_t)(mark - rest));
        if (name_starts_with(mark, "{{nonce}}"))
            text_add(out, nonce.text);
        else if (name_starts_with(mark, "{{styles}}"))
            add_files(".css", "style", nonce.text, out);
        else if (name_starts_with(mark, "{{scripts}}"))
            add_files(".js", "script", nonce.text, out);
        else if (name_starts_with(mark, "{{data}}"))
            add_data(data, out);
    }
    text_add(out, rest);
    return text_status(out);
}
