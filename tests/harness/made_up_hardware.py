"""Small inputs for the checks of the hardware. They are written for these tests, and are no captures."""

from collections.abc import Sequence

_HEALTHY = """
<product_name>Model X</product_name><serial>1650000000001</serial><vbios_version>96.00.01</vbios_version>
<addressing_mode>Unknown Error</addressing_mode>
<clocks_event_reasons><clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap></clocks_event_reasons>
<ecc_errors><aggregate><dram_uncorrectable>7</dram_uncorrectable></aggregate></ecc_errors>
"""


def element(path: str, text: str) -> str:
    names = path.split("/")
    return "".join(f"<{name}>" for name in names) + text + "".join(f"</{name}>" for name in reversed(names))


def nvidia_xml(*gpus: str) -> str:
    """Each argument holds the further elements of one GPU. The first is at 0000:1a:00, the next at 0000:1b:00."""
    body = "".join(f'<gpu id="00000000:{0x1A + at:02X}:00.0">{_HEALTHY}{own}</gpu>\n' for at, own in enumerate(gpus))
    head = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
    return f"{head}<nvidia_smi_log>\n<driver_version>570.1</driver_version>\n{body}</nvidia_smi_log>\n"


def fabric_files(ports: Sequence[str], board: str = "MT_1", first: int = 0) -> dict[str, str]:
    """A card for each word: a rate, DOWN or INIT. The paths are those below /sys/class/infiniband."""
    files = {}
    for number, word in enumerate(ports, first):
        state, physical = {"DOWN": ("1: DOWN", "2: Polling"), "INIT": ("2: INIT", "5: LinkUp")}.get(
            word, ("4: ACTIVE", "5: LinkUp")
        )
        own = {"state": state, "phys_state": physical, "rate": f"{word if word.isdigit() else 40} Gb/sec (4X)"}
        files[f"mlx5_{number}/board_id"] = board
        files.update({f"mlx5_{number}/ports/1/{name}": text for name, text in own.items()})
    return files
