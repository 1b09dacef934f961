"""What tests need around the collection: real Ansible runs, and the programs that they run with."""
