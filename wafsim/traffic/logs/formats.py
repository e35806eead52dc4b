"""The formats of access logs, in the order in which they are tried."""

from wafsim.traffic.format import Format
from wafsim.traffic.logs import common

FORMATS = (Format("access-log", common.recognises, common.read),)
