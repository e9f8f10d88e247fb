<PAMDataset>
  <PAMRasterBand band="1">
    <Description>probability</Description>
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">0.00014944357099012</MDI>
      <MDI key="STATISTICS_MAXIMUM">0.99681001901627</MDI>
      <MDI key="STATISTICS_MEAN">0.15848258961332</MDI>
      <MDI key="STATISTICS_STDDEV">0.33130599521001</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">74.45</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
