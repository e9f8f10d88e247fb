"""Every option, with its default, limits and help. Each interface builds its controls from these."""

from nds_plugin.jobs.options.costs import *
from nds_plugin.jobs.options.dose import *
from nds_plugin.jobs.options.export import *
from nds_plugin.jobs.options.mapping import *
from nds_plugin.jobs.options.memory import *
from nds_plugin.jobs.options.zones import *
