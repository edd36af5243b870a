"""What tasks and analyses are made of. docs/architecture.md has a glossary."""
