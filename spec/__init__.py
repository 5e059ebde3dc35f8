"""What a replay buffer must do: configs, data types, the backend protocol and the rules."""
