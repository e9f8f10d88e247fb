<PAMDataset>
  <PAMRasterBand band="1">
    <Description>probability</Description>
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">0.0003869058273267</MDI>
      <MDI key="STATISTICS_MAXIMUM">0.99763739109039</MDI>
      <MDI key="STATISTICS_MEAN">0.16599117918456</MDI>
      <MDI key="STATISTICS_STDDEV">0.33289055861389</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">74.45</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
