#include "cli/listing_output.h"

#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/output.h"

void write_study(json_writer *json, const listing_entry *entry)
{
    const series_key *key = &entry->series->key;
    const char *texts[][2] = {{"kernel", key->kernel},
                              {"version", key->version},
                              {"backend", key->device.backend},
                              {"device_name", key->device.model},
                              {"architecture", key->device.architecture},
                              {"driver", key->device.driver},
                              {"compiler", key->compiler},
                              {"tag", key->tag},
                              {"timing", key->timing},
                              {"rule", key->rule},
                              {"data", key->data}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_write_string(json, texts[i][0], texts[i][1]);
    write_pairs(json, "settings", key->settings);
    write_pairs(json, "problem", entry->row->sizes);
}

void write_hosts(json_writer *json, const listing *contents)
{
    json_open_list(json, "hosts");
    for (size_t i = 0; i < contents->hosts.count; i++) {
        const host_counts *host = &contents->hosts.items[i];
        json_open_object(json, NULL);
        json_write_string(json, "host", host->name);
        json_write_integer(json, "measurements", host->measurements);
        json_write_integer(json, "failures", host->failures);
        json_write_integer(json, "wrong", host->wrong);
        json_write_integer(json, "winners", host->winners);
        json_write_string(json, "first", clock_date_text(host->first).text);
        json_write_string(json, "last", clock_date_text(host->last).text);
        json_write_string(json, "ktune_version", host->ktune_version);
        json_close_object(json);
    }
    json_close_list(json);
}

#define HOST_ROW "\n%-*s  %12s  %8s  %6s  %7s  %-20s  %-20s  %s"

void describe_hosts(const listing *contents, text *out)
{
    int width = (int)strlen("host");
    for (size_t i = 0; i < contents->hosts.count; i++)
        width = MAXIMUM(width, (int)strlen(contents->hosts.items[i].name));
    if (contents->hosts.count)
        text_format(out, "\n" HOST_ROW, width, "host", "measurements", "failures", "wrong", "winners",
                    "first", "last", "ktune");
    for (size_t i = 0; i < contents->hosts.count; i++) {
        const host_counts *host = &contents->hosts.items[i];
        text_format(out, HOST_ROW, width, host->name, number_grouped((double)host->measurements).text,
                    number_grouped((double)host->failures).text, number_grouped((double)host->wrong).text,
                    number_grouped((double)host->winners).text, clock_date_text(host->first).text,
                    clock_date_text(host->last).text, host->ktune_version);
    }
}
