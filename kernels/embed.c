/* A build tool: `embed OUTPUT TABLE FILE...` writes the files as a C array of stored_file, named TABLE. */
#include <stdio.h>
#include <string.h>

static long write_bytes(FILE *out, const char *path)
{
    FILE *in = fopen(path, "rb");
    long length = 0;
    if (!in)
        return -1;
    fputs("(const char[]){", out);
    for (int c; (c = fgetc(in)) != EOF; length++)
        fprintf(out, "'\\x%02x',%s", (unsigned)c, c == '\n' ? "\n" : "");
    fputs("0}", out);
    length = ferror(in) ? -1 : length;
    fclose(in);
    return length;
}

int main(int count, char **arguments)
{
    FILE *out = count > 2 ? fopen(arguments[1], "w") : NULL;
    if (!out) {
        fputs("usage: embed OUTPUT TABLE FILE...\n", stderr);
        return 1;
    }
    fprintf(out, "#include \"kernels/data/file_set.h\"\nconst stored_file %s[] = {\n", arguments[2]);
    long length = 0;
    for (int i = 3; i < count && length >= 0; i++) {
        const char *slash = strrchr(arguments[i], '/');
        fprintf(out, "{BUILTIN_FOLDER \"%s\", ", slash ? slash + 1 : arguments[i]);
        if ((length = write_bytes(out, arguments[i])) < 0)
            perror(arguments[i]);
        fprintf(out, ", %ld},\n", length);
    }
    fputs("{0, 0, 0}};\n", out);
    return fclose(out) != 0 || length < 0;
}
