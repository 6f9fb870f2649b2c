/* A queued job's order, for a sound template. What a worker accepts can be written and read again. */
#include "tuner/queue/job.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static text files;
    static device_info none;
    if (!files.length) {
        kernel_template *template = fuzz_template(NULL);
        file_set_pack(&template->files, &files);
        template_free(template);
        REQUIRE(!device_open("none", &none));
    }
    char *order = fuzz_string(data, size);
    bound_job job, again = {0};
    text written = {0};
    if (!job_open(&job, order, &files, &none)) {
        job_request request = {(const char *[]){NULL}, job.options};
        REQUIRE(!job_write_order(&request, job.kernel->template, job.sizes, job.given, &written));
        REQUIRE(!job_open(&again, written.data, &files, &none));
        REQUIRE(again.given == job.given && !memcmp(again.sizes, job.sizes, sizeof job.sizes));
        REQUIRE(again.options.seed == job.options.seed &&
                again.options.max_seconds == job.options.max_seconds);
    }
    job_close(&job);
    job_close(&again);
    text_free(&written);
    free(order);
    return 0;
}
