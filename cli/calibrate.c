#include "tuner/calibrate/calibrate.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/sharing.h"
#include "cli/subject.h"

static ktune_status print_rates(const device_info *device, const rates *speeds, bool as_json)
{
    json_writer result = {0};
    const rate_list list = rates_list();
    if (!as_json) {
        text_add(&result.out, device->properties.name);
        for (int i = 0; i < list.count; i++) {
            double rate = rates_get(speeds, &list.items[i]);
            text_format(&result.out, "\n  %-11s %s", list.items[i].name,
                        number_rounded(rate, rate < 1000 ? 3 : 5).text);
        }
        return output_json(&result);
    }
    json_open_object(&result, NULL);
    json_write_string(&result, "device", device->name);
    json_write_string(&result, "device_name", device->properties.name);
    json_open_object(&result, "rates");
    for (int i = 0; i < list.count; i++)
        json_write_real(&result, list.items[i].name, rates_get(speeds, &list.items[i]));
    json_close_object(&result);
    json_close_object(&result);
    return output_json(&result);
}

static ktune_status run(options *given)
{
    if (given->counts[FLAG_DEVICE] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "calibrate one device at a time");
    device_info device;
    TRY(subject_open_device(option_text(given, FLAG_DEVICE), NULL, &device));
    if (device.kind != DEVICE_PRESENT)
        return FAIL(KTUNE_INVALID_ARGUMENT, "nothing can be measured on '%s', which is only a description",
                    device.name);
    store *db = NULL;
    rates speeds;
    TRY(store_open_chosen(option_text(given, FLAG_DB), STORE_WRITE, &db));
    ktune_status status = calibrate(&device, db, &terminal_log, &speeds);
    store_close(db);
    return status ? status : print_rates(&device, &speeds, given->counts[FLAG_JSON] > 0);
}

ktune_status command_calibrate(options *given)
{
    return sharing_run(given, run);
}
