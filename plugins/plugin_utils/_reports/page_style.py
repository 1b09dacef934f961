# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The HTML report's style sheet."""

STYLE = """
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2330; --soft: #5b6575; --line: #dfe3e9; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181f; --card: #1d232d; --ink: #e8ebf0; --soft: #9aa5b5; --line: #343c49; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px; max-width: 1180px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; }
header { display: flex; gap: 16px; align-items: center; margin-bottom: 16px; }
header .badge { font-size: 20px; padding: 10px 18px; }
h1 { margin: 0; font-size: 22px; overflow-wrap: anywhere; }
h2 { margin: 0 0 10px; font-size: 16px; }
h2 small, .soft { color: var(--soft); font-weight: 400; font-size: 14px; }
main { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); }
section { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 16px; min-width: 0; }
section.wide { grid-column: 1 / -1; }
table { width: 100%; border-collapse: collapse; }
th { text-align: left; color: var(--soft); font-weight: 500; font-size: 13px; }
th, td { padding: 5px 12px 5px 0; vertical-align: top; }
td { border-top: 1px solid var(--line); overflow-wrap: anywhere; }
td:first-child { min-width: 7em; }
.fit { white-space: nowrap; width: 1%; }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; width: 1%; }
.badge { display: inline-block; padding: 1px 8px; border-radius: 5px; font-size: 12px; font-weight: 700; color: #fff;
  text-transform: uppercase; background: var(--c); white-space: nowrap; }
.bar { display: flex; height: 14px; min-width: 140px; margin-top: 4px; border-radius: 3px; overflow: hidden;
  background: var(--line); }
.bar i, .map i, .legend i { background: var(--c); }
.map { display: flex; flex-wrap: wrap; gap: var(--gap); margin-bottom: 10px; }
.map i { width: var(--cell); height: var(--cell); border-radius: 15%; overflow: hidden; color: #fff;
  font: 12px/var(--cell) system-ui, sans-serif; text-align: center; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 0 0 8px; font-size: 14px; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 6px; border-radius: 2px; }
.ok { --c: #1f7a45; } .warning { --c: #a86400; } .critical, .down { --c: #c62f2f; } .unknown { --c: #7a4fb5; }
.waived { --c: #667085; } .idle, .available { --c: #8fd0a8; } .mixed, .queued { --c: #6fb0e0; }
.allocated, .used, .running { --c: #2a6cb0; } .draining, .held { --c: #d99a1c; }
.drained, .manual_intervention, .exiting { --c: #c9601a; } .reserved, .temp_disabled, .waiting { --c: #a9a3d9; }
.powered_down, .completed, .crossrun { --c: #b4bcc8; } .transit, .suspended { --c: #4aa3a2; }
"""
