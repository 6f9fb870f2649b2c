#include "cli/sharing.h"

#include "cli/output.h"
#include "db/sync/courier.h"

ktune_status sharing_run(options *given, ktune_status (*command)(options *given))
{
    courier *carrier = NULL;
    TRY(courier_start(option_text(given, FLAG_DB), option_text(given, FLAG_REMOTE), &terminal_log, &carrier));
    ktune_status status = command(given);
    courier_finish(carrier);
    return status;
}
