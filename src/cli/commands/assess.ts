import type { Command } from "commander";

export function addAssessCommand(_program: Command): void {}
