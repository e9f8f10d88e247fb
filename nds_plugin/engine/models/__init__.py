"""The U-Net + ConvLSTM, its inputs and its files."""
