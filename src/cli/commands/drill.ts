import type { Command } from "commander";

export function addDrillCommands(_program: Command): void {}
